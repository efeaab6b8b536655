import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

/** A room's counters. Every commit replaces them. Each is a whole number from 0, or a flag. */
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
  /** Silent messages so far, edits and reactions included. */
  readonly silentCount: number;
  /** The time of the newest message that is not silent, or 0. */
  readonly lastMessageMs: number;
  /** The room's own budgets. 0 stands for the conf's. */
  readonly bytesCliff: number;
  readonly msgsCliff: number;
  /** The size of the metadata, which is kept apart so that a commit need not repeat it. */
  readonly metadataBytes: number;
  /** How often the metadata has changed. */
  readonly metadataChanges: number;
  /** The oldest seq that is not trimmed. */
  readonly firstSeq: number;
  /** The parts of `bodyBytes` and of `deletedCount` that went with trims. */
  readonly trimmedBytes: number;
  readonly trimmedDeleted: number;
  /** Messages erased so far, trimmed since or not, and their part of `bodyBytes`. Each is deleted too. */
  readonly erasedCount: number;
  readonly erasedBytes: number;
  /** How many rooms of this name have been destroyed. Each incarnation starts with an empty table. */
  readonly incarnation: number;
  /** This is only the marker of a destroyed room. Its `createdMs` is the latest time that the room gave out. */
  readonly destroyed: boolean;
  /** When a room of this name was last destroyed, or 0. */
  readonly destroyedMs: number;
  /** Commits so far that erased, trimmed or destroyed, and how many of them the stored bytes reflect. */
  readonly erasures: number;
  readonly scrubbed: number;
  /** Some trimmed messages' keys are known only by the digests that a store on JetStream kept. */
  readonly keyDigests: boolean;
  /** The head of the destroyed room whose seqs this one goes on from, or 0. */
  readonly openedSeq: number;
  /** A hash of the idempotency key of the call that opened the room, or 0. */
  readonly openKey: number;
  /** Salts the stand-ins of keys, which pass from a room to the next of its name. 0 stands for `createdMs`. */
  readonly keySalt: number;
  /** It was opened with members, so nobody else may read. */
  readonly membersOnly: boolean;
  /** The cursors of those who joined or left, and of the latter alone. Both omit those that format 2 stored. */
  readonly memberCount: number;
  readonly leftCount: number;
  /** When the room came into this store by an import, and its head then. Both are 0 if it was opened here. */
  readonly importedMs: number;
  readonly importedSeq: number;
  /** That import was the restore of a backup. */
  readonly restored: boolean;
  /** Replies and reactions so far, and the newest message that mentioned anyone. */
  readonly replyCount: number;
  readonly reactionCount: number;
  readonly lastMentionSeq: number;
  /** The room's own retention. 0 stands for the conf's. */
  readonly retentionMs: number;
  /** No message that it holds is older. It is 0 if it holds none, and may be in a room that format 2 stored. */
  readonly oldestMs: number;
}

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
    silentCount: 0,
    lastMessageMs: 0,
    bytesCliff: 0,
    msgsCliff: 0,
    metadataBytes: 0,
    metadataChanges: 0,
    firstSeq: 1,
    trimmedBytes: 0,
    trimmedDeleted: 0,
    erasedCount: 0,
    erasedBytes: 0,
    incarnation: 0,
    destroyed: false,
    destroyedMs: 0,
    erasures: 0,
    scrubbed: 0,
    keyDigests: false,
    openedSeq: 0,
    openKey: 0,
    keySalt: 0,
    membersOnly: false,
    memberCount: 0,
    leftCount: 0,
    importedMs: 0,
    importedSeq: 0,
    restored: false,
    replyCount: 0,
    reactionCount: 0,
    lastMentionSeq: 0,
    retentionMs: 0,
    oldestMs: 0,
  };
}

export type NextState = { -readonly [Field in keyof RoomState]: RoomState[Field] };

/** A copy at the next version. It runs for every commit, and a spread or `Object.assign` is many times slower. */
export function successor(state: RoomState): NextState {
  return {
    version: state.version + 1,
    createdMs: state.createdMs,
    closed: state.closed,
    headSeq: state.headSeq,
    headEpochMs: state.headEpochMs,
    bodyBytes: state.bodyBytes,
    deletedCount: state.deletedCount,
    cursorCount: state.cursorCount,
    membershipChanges: state.membershipChanges,
    silentCount: state.silentCount,
    lastMessageMs: state.lastMessageMs,
    bytesCliff: state.bytesCliff,
    msgsCliff: state.msgsCliff,
    metadataBytes: state.metadataBytes,
    metadataChanges: state.metadataChanges,
    firstSeq: state.firstSeq,
    trimmedBytes: state.trimmedBytes,
    trimmedDeleted: state.trimmedDeleted,
    erasedCount: state.erasedCount,
    erasedBytes: state.erasedBytes,
    incarnation: state.incarnation,
    destroyed: state.destroyed,
    destroyedMs: state.destroyedMs,
    erasures: state.erasures,
    scrubbed: state.scrubbed,
    keyDigests: state.keyDigests,
    openedSeq: state.openedSeq,
    openKey: state.openKey,
    keySalt: state.keySalt,
    membersOnly: state.membersOnly,
    memberCount: state.memberCount,
    leftCount: state.leftCount,
    importedMs: state.importedMs,
    importedSeq: state.importedSeq,
    restored: state.restored,
    replyCount: state.replyCount,
    reactionCount: state.reactionCount,
    lastMentionSeq: state.lastMentionSeq,
    retentionMs: state.retentionMs,
    oldestMs: state.oldestMs,
  };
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

/** Counters as they were stored, with those that their format lacked. Format 1 had no silent messages. */
export function withDefaults(stored: Partial<RoomState>): RoomState {
  return Object.assign(emptyRoom(0), { lastMessageMs: stored.headEpochMs ?? 0 }, stored);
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
