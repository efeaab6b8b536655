import type { BoardConf } from "../conf.js";
import type { HealthTracker } from "../monitoring/health-tracker.js";
import type { BoardMetrics } from "../monitoring/metrics.js";
import type { RecordStore } from "../record/record.js";
import type { Sightings } from "./sightings.js";
import type { ViewBudget } from "./view-budget.js";

/** What all sessions share. */
export interface Context {
  readonly conf: BoardConf;
  readonly store: RecordStore;
  readonly metrics: BoardMetrics;
  readonly health: HealthTracker;
  readonly viewBudget: ViewBudget;
  readonly sightings: Sightings;
  /** When panes last showed that they are alive, without being seen to do anything. */
  readonly pulses: Sightings;
  /** The size of all writes that wait for the store. */
  unsavedBytes: number;
  /** NATS messages that left the capturing stream unread. Nothing says which sessions they were for. */
  intakeLost: number;
}
