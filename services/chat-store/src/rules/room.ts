import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

/** A room's counters. Every commit replaces them. */
export interface RoomState {
  /** The number of commits so far. A room that does not exist is at 0. */
  readonly version: number;
  readonly createdMs: number;
  readonly closed: boolean;
  readonly headSeq: number;
  readonly headEpochMs: number;
  readonly bodyBytes: number;
  readonly deletedCount: number;
  readonly cursorCount: number;
  /** Joins and leaves so far, which tells an inbox when to look at its membership again. */
  readonly membershipChanges: number;
}

export interface ChatMessage {
  readonly seq: number;
  readonly epochMs: number;
  readonly kind: number;
  readonly sender: string;
  readonly body: Uint8Array;
  /** The idempotency key, or empty. */
  readonly key: string;
}

/** A member's marks in a room. */
export interface Cursor {
  readonly member: string;
  readonly deliveredSeq: number;
  readonly readSeq: number;
  readonly joined: boolean;
}

/** Tombstones are ordered by headSeq, then index. */
export interface Tombstone {
  readonly seq: number;
  /** The room's head when the message was deleted. */
  readonly headSeq: number;
  /** How many tombstones the room had before this one. */
  readonly index: number;
}

/** One commit: it takes a room from `state.version - 1` to `state.version`, whole or not at all. */
export interface RoomChange {
  readonly room: string;
  readonly state: RoomState;
  /** Consecutive, and ending at `state.headSeq`. */
  readonly messages: readonly ChatMessage[];
  readonly cursors: readonly Cursor[];
  readonly tombstones: readonly Tombstone[];
  /** The members among `cursors` who joined or left. */
  readonly joinedOrLeft: readonly string[];
}

/** The members who joined in this change or, if `joined` is false, those who left. */
export function changedMembers({ joinedOrLeft, cursors }: RoomChange, joined: boolean): string[] {
  if (joinedOrLeft.length === 0) return [];
  const changed = new Set(joinedOrLeft);
  return cursors
    .filter((cursor) => changed.has(cursor.member) && cursor.joined === joined)
    .map(({ member }) => member);
}

export function emptyRoom(createdMs: number): RoomState {
  return {
    version: 0,
    createdMs,
    closed: false,
    headSeq: 0,
    headEpochMs: 0,
    bodyBytes: 0,
    deletedCount: 0,
    cursorCount: 0,
    membershipChanges: 0,
  };
}

export function emptyCursor(member: string): Cursor {
  return { member, deliveredSeq: 0, readSeq: 0, joined: false };
}

/** An idempotency key within its room. Names hold no control characters, so the join is unambiguous. */
export function scopedKey({ key, sender }: Pick<ChatMessage, "key" | "sender">): string {
  return `${key}\0${sender}`;
}

export function roomNotFound(room: string): Refusal {
  return new Refusal("ROOM_NOT_FOUND", `there is no room ${quote(room)}; OpenRoom creates one`, { room });
}

export function roomExists(room: string): Refusal {
  return new Refusal("ROOM_EXISTS", `the room ${quote(room)} exists already`, { room });
}
