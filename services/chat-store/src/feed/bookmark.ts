import type { RoomState } from "../rules/room.js";

/** How far a group has got in one room. It holds numbers only, so erasure need not touch it. */
export interface Bookmark {
  /** How often the room was found to end before its bookmark, as after a restore of the brokers. */
  readonly rewinds: number;
  readonly incarnation: number;
  readonly seq: number;
  /** The group has been told of the trims through this seq. */
  readonly trimmedSeq: number;
  /** How many of the room's tombstones are behind it. Each of the others has a head of `seq` or later. */
  readonly deletions: number;
  /** With `deletions`, the place in the room's tombstones to read on from. */
  readonly deletionHead: number;
}

/** In the order in which they decide which of two bookmarks is further. */
const FIELDS = ["rewinds", "incarnation", "seq", "trimmedSeq", "deletions", "deletionHead"] as const;

export const UNREAD: Bookmark = unpack([]);

/** For a room that was destroyed in another store. It is before every incarnation of this store. */
export const DESTROYED_ELSEWHERE: Bookmark = { ...UNREAD, incarnation: -1, seq: 1 };

/** The bookmark of a group that has been sent all of a room in this state. */
export function atEndOf({ incarnation, headSeq, firstSeq, deletedCount }: RoomState): Bookmark {
  return {
    rewinds: 0,
    incarnation,
    seq: headSeq,
    trimmedSeq: firstSeq - 1,
    deletions: deletedCount,
    deletionHead: headSeq,
  };
}

export function further(a: Bookmark | undefined, b: Bookmark): Bookmark {
  if (!a) return b;
  const field = FIELDS.find((name) => a[name] !== b[name]);
  return field && b[field] > a[field] ? b : a;
}

/** Whether the bookmark is from a history that this state is no later part of. */
export function isAheadOf(bookmark: Bookmark, { incarnation, headSeq }: RoomState): boolean {
  return (
    bookmark.incarnation > incarnation || (bookmark.incarnation === incarnation && bookmark.seq > headSeq)
  );
}

/**
 * For a bookmark in a room that is gone: whether the group may hold any of that room. A worker can have handled
 * messages that it never committed, so an empty bookmark proves nothing if the group is older than the destroy.
 */
export function mayHoldGone(bookmark: Bookmark, state: RoomState, groupCreatedMs: number): boolean {
  return (
    bookmark.seq > 0 || (bookmark.incarnation < state.incarnation && state.destroyedMs >= groupCreatedMs)
  );
}

/** Whether the room holds anything that the group may not have been sent. */
export function hasMore(bookmark: Bookmark, state: RoomState, groupCreatedMs: number): boolean {
  if (bookmark.incarnation !== state.incarnation)
    return state.headSeq > 0 || mayHoldGone(bookmark, state, groupCreatedMs);
  return (
    bookmark.seq !== state.headSeq ||
    bookmark.deletions < state.deletedCount ||
    bookmark.trimmedSeq < state.firstSeq - 1
  );
}

/** The room's messages past the bookmark. */
export function lagOf(bookmark: Bookmark, state: RoomState): number {
  const seq = bookmark.incarnation === state.incarnation ? bookmark.seq : 0;
  return Math.max(0, state.headSeq - Math.max(seq, state.firstSeq - 1));
}

export function pack(bookmark: Bookmark): number[] {
  return FIELDS.map((name) => bookmark[name]);
}

export function unpack(numbers: readonly number[]): Bookmark {
  const [rewinds = 0, incarnation = 0, seq = 0, trimmedSeq = 0, deletions = 0, deletionHead = 0] = numbers;
  return { rewinds, incarnation, seq, trimmedSeq, deletions, deletionHead };
}
