import type { RoomState } from "./room.js";

interface RetentionRows {
  readonly allow_erase: boolean;
  readonly retention_ms: number;
}

/** The retention that is in force, or 0. A room can have one of its own while erasure is off, as after an import. */
export function retentionOf({ retentionMs }: RoomState, conf: RetentionRows): number {
  return conf.allow_erase ? retentionMs || conf.retention_ms : 0;
}
