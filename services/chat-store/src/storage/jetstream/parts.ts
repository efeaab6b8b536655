import type { DamagedRooms } from "../damaged-rooms.js";
import type { Holds } from "./holds.js";
import type { Imports } from "./imports.js";
import type { InboxMarks } from "./inbox-marks.js";
import type { LogWriter } from "./log-writer.js";
import type { Pages } from "./pages.js";
import type { Snapshots } from "./snapshots.js";

/** What both a commit and an import write through. */
export interface Parts {
  readonly snapshots: Snapshots;
  readonly pages: Pages;
  readonly damaged: DamagedRooms;
  readonly marks: InboxMarks;
  readonly log: LogWriter;
  readonly holds: Holds;
  readonly imports: Imports;
  /** Throws the error of a failed write, as the caller is to see it. */
  refuseWrite(error: unknown): never;
}
