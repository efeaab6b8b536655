import type { RoomChange } from "./room.js";
import { countersOnly } from "./room.js";
import type { RoomState } from "./room-state.js";
import { successor } from "./room-state.js";

const SLACK_SHARE = 1 / 100;

interface RetentionRows {
  readonly allow_erase: boolean;
  readonly retention_ms: number;
}

/** The retention that is in force, or 0. A room can have one of its own while erasure is off, as after an import. */
export function retentionOf({ retentionMs }: RoomState, conf: RetentionRows): number {
  return conf.allow_erase ? retentionMs || conf.retention_ms : 0;
}

/** The age of its oldest message at which a room is trimmed. The slack lets one trim take many of a busy room's. */
export function withSlack(retentionMs: number, slackMsMax: number): number {
  const slackMs = Math.min(Math.floor(retentionMs * SLACK_SHARE), slackMsMax);
  return Math.min(retentionMs + slackMs, Number.MAX_SAFE_INTEGER);
}

/** Records the time of the room's first message, unless `oldestMs` says as much already. */
export function withOldest(room: string, state: RoomState, epochMs: number): RoomChange | undefined {
  if (epochMs <= state.oldestMs) return undefined;
  return countersOnly(room, { ...successor(state), oldestMs: epochMs });
}
