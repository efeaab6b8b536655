import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { NextState, RoomState } from "./room-state.js";

/** Which earlier message a message belongs to. At most one is not 0, and that one names an original. */
export interface Links {
  /** For an edit. */
  readonly replacesSeq: number;
  /** For a reply: the first message of its thread. */
  readonly parentSeq: number;
  /** For a reaction. */
  readonly reactsToSeq: number;
}

export const NO_MENTIONS: readonly string[] = [];

export interface ChatMessage extends Links {
  readonly seq: number;
  readonly epochMs: number;
  readonly kind: number;
  readonly sender: string;
  readonly body: Uint8Array;
  /** The idempotency key, or empty. */
  readonly key: string;
  readonly silent: boolean;
  /** Distinct. */
  readonly mentions: readonly string[];
}

/** The seqs of an original's edits, oldest first and deleted ones included. */
export interface EditList {
  readonly seq: number;
  readonly edits: readonly number[];
}

/** A member's marks in a room. */
export interface Cursor {
  readonly member: string;
  readonly deliveredSeq: number;
  readonly readSeq: number;
  readonly joined: boolean;
  /** The member was put out. One that has neither joined nor left is a guest, who only acks. */
  readonly left?: true;
  /** The member may not see the messages through this seq, nor their edits and reactions. Absent if that is 0. */
  readonly hiddenSeq?: number;
  /**
   * Where the membership began, which is where a device with no mark starts. A cursor of format 1 has none,
   * and `readSeq` stands in for it.
   */
  readonly startSeq?: number;
  /** Absent if no device has a mark. */
  readonly devices?: readonly DeviceMark[];
  readonly muted?: true;
  /** In base64. Absent if it is empty. */
  readonly metadata?: string;
}

/** How far one of a member's devices has been delivered in a room. */
export interface DeviceMark {
  readonly device: string;
  readonly deliveredSeq: number;
  /** The id of the device's `Registration`. It is stored but not exported: an import gives 0, and then registers. */
  readonly registration: number;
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
  readonly details?: ChangeDetails | undefined;
}

/** What stands in for the scoped key of a trimmed message, and that message's seq. */
export type TrimmedKey = readonly [standIn: string, seq: number];

/** What few commits have. It is stored as JSON with the commit, so a new field needs no encoder. */
export interface ChangeDetails {
  /** Only where a room is moved from another store. */
  readonly trimmedKeys?: readonly TrimmedKey[];
  /** The room's new metadata, in base64. */
  readonly metadata?: string;
  /** The whole list of each message that was edited. */
  readonly editLists?: readonly EditList[];
  /** The members whose cursors changed by nothing but a mute, or its end. */
  readonly mutedOnly?: readonly string[];
  readonly erasedSeqs?: readonly number[];
  /** A member's name is erased from the mentions of these messages. */
  readonly unmentioned?: { readonly member: string; readonly seqs: readonly number[] };
  /** The members whose cursors go. In a destroy, only those who had joined are named. */
  readonly removedMembers?: readonly string[];
}

/** A change of nothing but a room's counters. */
export function countersOnly(room: string, state: RoomState): RoomChange {
  return { room, state, messages: [], cursors: [], tombstones: [], joinedOrLeft: [] };
}

/** The members who joined in this change or, if `joined` is false, those who left or were removed. */
export function changedMembers({ joinedOrLeft, cursors, details }: RoomChange, joined: boolean): string[] {
  if (!joined && details?.removedMembers) return [...details.removedMembers];
  if (joinedOrLeft.length === 0) return [];
  const changed = new Set(joinedOrLeft);
  return cursors
    .filter((cursor) => changed.has(cursor.member) && cursor.joined === joined)
    .map(({ member }) => member);
}

/** In `movedCursors`, it stands before a member whose change only that member may hear of. No name holds it. */
export const MUTE_MARK = "\t";

/** The members whose cursors a commit changed or removed. A destroy names none. */
export function movedCursors({
  state,
  cursors,
  details,
}: Pick<RoomChange, "state" | "cursors" | "details">): string[] {
  const mutedOnly = details?.mutedOnly && new Set(details.mutedOnly);
  const changed = cursors.map(({ member }) => (mutedOnly?.has(member) ? MUTE_MARK + member : member));
  return details?.removedMembers && !state.destroyed ? [...changed, ...details.removedMembers] : changed;
}

/** Moves the counters past the message that follows the head. */
export function countMessage(next: NextState, message: ChatMessage): void {
  const { seq, epochMs } = message;
  if (seq === next.firstSeq) next.oldestMs = Math.max(epochMs, 1);
  next.headSeq = seq;
  next.headEpochMs = epochMs;
  next.bodyBytes += message.body.length;
  if (message.silent) next.silentCount++;
  else next.lastMessageMs = epochMs;
  if (message.parentSeq > 0) next.replyCount++;
  if (message.reactsToSeq > 0) next.reactionCount++;
  if (message.mentions.length > 0) next.lastMentionSeq = seq;
}

export interface RoomActivity {
  readonly name: string;
  readonly version: number;
  /** What the room is sorted by among a member's conversations. It never goes back. */
  readonly activityMs: number;
}

/** A room that is missing or damaged has no state, and sorts last. */
export function activityOf(name: string, state: RoomState | undefined): RoomActivity {
  if (!state) return { name, version: 0, activityMs: 0 };
  return { name, version: state.version, activityMs: Math.max(state.lastMessageMs, state.createdMs) };
}

export function emptyCursor(member: string): Cursor {
  return { member, deliveredSeq: 0, readSeq: 0, joined: false, startSeq: 0 };
}

/** An idempotency key within its room. Names hold no control characters, so the join is unambiguous. */
export function scopedKey({ key, sender }: Pick<ChatMessage, "key" | "sender">): string {
  return `${key}\0${sender}`;
}

export function roomNotFound(room: string, marker?: RoomState): Refusal {
  const metadata = { room, ...(marker?.destroyed && { destroyed_ms: marker.destroyedMs }) };
  return new Refusal("ROOM_NOT_FOUND", `there is no room ${quote(room)}; OpenRoom creates one`, metadata);
}

export function roomClosed(room: string): Refusal {
  return new Refusal("ROOM_CLOSED", `the room ${quote(room)} is closed`, { room });
}

export function roomExists(room: string): Refusal {
  return new Refusal("ROOM_EXISTS", `the room ${quote(room)} exists already`, { room });
}
