import type { StoredRoom } from "./stored-room.js";
import type { NewEntry, Table } from "./table.js";

/** A table that can also list its keys, which is far cheaper than reading their values. */
export interface ListableTable extends Table {
  /** As `scan`, without the values. */
  keys(from: string, to: string, limit: number): Promise<string[]>;
  lastKey(from: string, to: string): Promise<string | undefined>;
}

export interface RoomWithTable {
  readonly room: StoredRoom;
  readonly table: ListableTable;
  /** As in RoomBase. */
  readonly greatestKey: string;
}

export interface TableEdit {
  readonly entries: NewEntry[];
  /** Absent if it stays as it is. */
  readonly greatestKey?: string;
}

/** Changes one room's table between its commits. A room has one edit under way at a time. */
export interface RoomEditor {
  /** The room as it now is. Its table may change while it is read. */
  read(): Promise<RoomWithTable>;

  /**
   * Makes a checkpoint, and then stores what `step` gives, whole or not at all, provided that the table is still
   * as `step` saw it. So `step` may run again. Keep it short, since the room's writers may be waiting.
   */
  edit(step: (current: RoomWithTable) => Promise<TableEdit>): Promise<void>;
}

/** Thrown by a RoomEditor whose room has been destroyed, which leaves it nothing to edit. */
export class RoomGone extends Error {}

export function unlessGone(error: unknown): void {
  if (!(error instanceof RoomGone)) throw error;
}
