import type { Link } from "@postroom/broker/link/link";
import type { Barrier } from "./barrier.js";
import type { RoomWriter } from "./room-writer.js";
import type { Snapshots } from "./snapshots.js";
import type { Subjects } from "./subjects.js";

/** What a sweep needs of a Shard. */
export interface SweptShard {
  readonly link: Link;
  readonly subjects: Subjects;
  readonly barrier: Barrier;
  readonly snapshots: Snapshots;
  readonly writer: RoomWriter;
}
