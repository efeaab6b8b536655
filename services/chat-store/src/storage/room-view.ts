import type { ReactionCount } from "../rules/links.js";
import type { ChatMessage, Cursor, EditList, Links, Tombstone, TrimmedKey } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { Eventual } from "./eventual.js";

export type TombstonePlace = Pick<Tombstone, "headSeq" | "index">;

/** Seqs from `first` to `last`, and how much of them to read from which end. */
export interface HistoryRange {
  readonly first: number;
  readonly last: number;
  readonly limit: number;
  readonly newestFirst: boolean;
  readonly skipDeleted: boolean;
}

/** Each message is an encoded postroom.chat.v1.Message. */
export interface HistoryPage {
  readonly messages: Uint8Array[];
  readonly hasMore: boolean;
}

export interface TimelineRange extends HistoryRange {
  /** The first message of a thread, which may be trimmed. 0 asks for the messages that have no link. */
  readonly parentSeq: number;
  /** Whose reactions give own_seq. */
  readonly viewer: string | undefined;
}

export type Mention = Pick<ChatMessage, "seq" | "silent" | "replacesSeq">;

/**
 * One room, for a page of work. A view may move on to later commits while it is read, but never back, so take
 * `state` once and read within it. No answer is newer than `state` is when it arrives. A read of what has been
 * trimmed or destroyed meanwhile may be refused as an OutdatedView. Damage is a STORE_CORRUPT Refusal, which names a damaged message's seq.
 */
export interface RoomView {
  readonly name: string;
  readonly state: RoomState;

  /** Empty if the room has none. */
  metadata(): Promise<Uint8Array>;

  /**
   * Messages from one seq to another, up or down, with both ends included and from `firstSeq` to the head.
   * It stops before `bytesMax` is passed, but gives at least one. A deleted message still has its body here,
   * and an erased one is as `asErased` leaves it.
   */
  messages(fromSeq: number, toSeq: number, bytesMax: number): Promise<ChatMessage[]>;

  /**
   * The same range as callers may see it: each an encoded postroom.chat.v1.Message, the deleted ones marked
   * and without a body or mentions. The bytes are the store's own, not copies, and must not be changed.
   */
  encodedMessages(fromSeq: number, toSeq: number, bytesMax: number): Promise<Uint8Array[]>;

  /**
   * A page of the timeline or of a thread, from `firstSeq` to the head, with every field that the contract gives a
   * timeline. It stops before `bytesMax` is passed, but gives at least one. Its cost does not depend on what it skips.
   */
  timeline(range: TimelineRange, bytesMax: number): Promise<HistoryPage>;
  /** The links of messages from `firstSeq` to the head, which they keep when deleted or erased. */
  links(seqs: readonly number[]): Promise<Links[]>;
  /** The reactions to one message, by body, with `viewer`'s own. Those to a deleted message are still here. */
  reactions(seq: number, viewer: string): Promise<ReactionCount[]>;
  /**
   * Up to `limit` of the reactions past `afterSeq` to the messages from one seq to another, in no order. Deleted ones
   * are among them, and erased ones are not.
   */
  reactionSeqs(fromSeq: number, toSeq: number, afterSeq: number, limit: number): Promise<number[]>;
  /** Up to `limit` messages past `afterSeq` that mention `member`, rising. None is its own, deleted or trimmed. */
  mentions(member: string, afterSeq: number, limit: number): Promise<Mention[]>;

  /** False if a write may take a scoped key for new without `seqOfKey`. If it is not new, the commit is a conflict. */
  mayHoldKey(key: string): boolean;
  /** The seq of the message that a scoped idempotency key stored, if any. It may be erased, trimmed or a destroyed room's. */
  seqOfKey(key: string): Promise<number | undefined>;

  /** The stand-ins for the keys of all messages before `firstSeq`, a page at a time. One may come twice. */
  trimmedKeys(): AsyncIterable<TrimmedKey[]>;
  cursor(member: string): Eventual<Cursor | undefined>;
  /** Up to `limit` cursors of the members that sort after `member`, in order, as they were at this call. */
  cursorsAfter(member: string, limit: number): Promise<Cursor[]>;

  /**
   * Up to `limit` tombstones in order: those after a place, or those made when the head was `from` or
   * later.
   */
  tombstones(from: TombstonePlace | number, limit: number): Promise<Tombstone[]>;
  isDeleted(seq: number): Promise<boolean>;
  isErased(seq: number): Promise<boolean>;
  /** How many messages after `seq` were deleted at this call. */
  countDeletedAfter(seq: number): Promise<number>;
  /** Up to `limit` seqs that are not deleted, from one seq to another, up or down and both included. */
  undeletedSeqs(fromSeq: number, toSeq: number, limit: number): Promise<number[]>;

  /** The lists of those messages from `firstSeq` to `lastSeq` that have edits. Trimmed edits may be in them. */
  editLists(firstSeq: number, lastSeq: number): Promise<EditList[]>;

  /** How many messages after `seq` are not deleted, not silent and not from `member`, up to `countMax`. */
  badge(member: string, seq: number, countMax: number): Eventual<number>;
  /** The newest message that is neither silent nor deleted, or 0. */
  lastMessageSeq(): Promise<number>;
}
