import type { Refusal } from "@postroom/shared/refusal";
import type { Cursor } from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
import type { NewEntry } from "./table.js";

/** What is kept beside a room's table. */
export interface RoomBase {
  readonly state: RoomState;
  readonly greatestKey: string;
}

/** The writes that move a room's recent commits into its table. */
export interface Checkpoint extends RoomBase {
  readonly entries: NewEntry[];
  /** Those that changed. A removed one is here as an empty one. */
  readonly cursors: readonly Cursor[];
  /** Damage that kept a bitmap of deleted seqs from being updated. All else is in the entries. */
  readonly damage: Refusal | undefined;
  /** Drops those commits from memory. Call it once the room's own table shows the entries. */
  settle(): void;
}
