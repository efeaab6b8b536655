import type { Refusal } from "@postroom/shared/refusal";
import type { RoomView } from "../storage/room-view.js";

/** A stopped store that is being moved. Nothing here changes what it holds. */
export interface Source {
  /** If the store is being written, its fingerprint will most likely change within this time. */
  readonly watchMs: number;
  /** Differs after any write. Undefined if the store holds nothing. */
  fingerprint(): Promise<string | undefined>;
  /** Every room, and every marker of a destroyed one. */
  rooms(): AsyncGenerator<SourceRoom, void>;
  /** The records that mean the same in another store, a page at a time. A damaged one comes as its STORE_CORRUPT. */
  records(): AsyncIterable<Array<SourceRecord | Refusal>>;
  /** Says which of a room's acknowledged writes the store is known to have lost. */
  losses?(room: RoomView): Promise<string[]>;
  close(): Promise<void>;
}

export interface SourceRoom {
  readonly name: string;
  /** The room as a reader sees it. Undefined if the name turns out to stand for none. */
  open(): Promise<RoomView | undefined>;
}

export type SourceRecord = [key: string, value: unknown];
