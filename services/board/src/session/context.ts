import type { BoardConf } from "../conf.js";
import type { BoardMetrics } from "../metrics.js";
import type { RecordStore } from "../record/record.js";
import type { Vitals } from "../vitals.js";

/** What all sessions share. */
export interface Context {
  readonly conf: BoardConf;
  readonly store: RecordStore;
  readonly metrics: BoardMetrics;
  readonly vitals: Vitals;
  /** The size of all writes that wait for the store. */
  unsavedBytes: number;
}
