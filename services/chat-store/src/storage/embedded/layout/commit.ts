import {
  type ChangeDetails,
  type Cursor,
  type RoomChange,
  scopedKey,
  type Tombstone,
} from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
import { encodeRow, type Row } from "./row.js";

/** A RoomChange with its messages encoded. */
export interface Commit {
  readonly room: string;
  readonly state: RoomState;
  readonly rows: readonly Row[];
  /** For each row, its scoped idempotency key, or empty. */
  readonly keys: readonly string[];
  readonly cursors: readonly Cursor[];
  readonly tombstones: readonly Tombstone[];
  readonly details?: ChangeDetails | undefined;
}

export function toCommit(change: RoomChange, rowOf = encodeRow): Commit {
  const { room, state, messages, cursors, tombstones, details } = change;
  const rows = messages.map(rowOf);
  const keys = messages.map((message) => message.key && scopedKey(message));
  return { room, state, rows, keys, cursors, tombstones, details };
}
