import type { RoomState } from "../../rules/room-state.js";

/** How far a reader has got in one room. It holds numbers only, so erasure need not touch a stored one. */
export interface Bookmark {
  /** How often a group has had to start the room again, as it was found to end before the bookmark. */
  readonly rewinds: number;
  readonly incarnation: number;
  readonly seq: number;
  /** The reader needs no notice of trims or deletions through this seq. */
  readonly trimmedSeq: number;
  /** How many of the room's tombstones are behind it. Each of the others has a head of `seq` or later. */
  readonly deletions: number;
  /** With `deletions`, where to read on in the room's tombstones. */
  readonly deletionHead: number;
}

/** A reader that holds the messages through `seq`. Deletions that were made before that one went out ahead of it. */
export function startingAfter(seq: number, incarnation: number, rewinds = 0): Bookmark {
  return { rewinds, incarnation, seq, trimmedSeq: 0, deletions: 0, deletionHead: 0 };
}

/** The bookmark of a reader that is not to be sent the messages through `hiddenSeq`. */
export function skipping(bookmark: Bookmark, hiddenSeq: number): Bookmark {
  return bookmark.seq >= hiddenSeq ? bookmark : startingAfter(hiddenSeq, bookmark.incarnation);
}

/** A reader that has been sent all of a room in this state. */
export function atEndOf({ incarnation, destroyed, headSeq, firstSeq, deletedCount }: RoomState): Bookmark {
  // A room that is imported over a marker has seqs of its own.
  if (destroyed) return startingAfter(0, incarnation);
  return {
    rewinds: 0,
    incarnation,
    seq: headSeq,
    trimmedSeq: firstSeq - 1,
    deletions: deletedCount,
    deletionHead: headSeq,
  };
}

/** Whether the room holds anything past the bookmark. `everyTrim` counts a trim of what the reader has been sent. */
export function hasMore(bookmark: Bookmark, state: RoomState, everyTrim = false): boolean {
  return (
    bookmark.incarnation < state.incarnation ||
    (bookmark.seq || state.openedSeq) < state.headSeq ||
    bookmark.deletions < state.deletedCount ||
    (everyTrim && Math.max(bookmark.trimmedSeq, state.openedSeq) < state.firstSeq - 1)
  );
}

/** Whether the bookmark is from a history that this state is no later part of. */
export function isAheadOf(bookmark: Bookmark, { incarnation, headSeq }: RoomState): boolean {
  return (
    bookmark.incarnation > incarnation || (bookmark.incarnation === incarnation && bookmark.seq > headSeq)
  );
}

/** Whether the reader has been sent messages or deletions that this state lacks. */
export function knowsMoreThan(bookmark: Bookmark, state: RoomState): boolean {
  return isAheadOf(bookmark, state) || bookmark.deletions > state.deletedCount;
}

/** The room's messages past the bookmark. */
export function lagOf(bookmark: Bookmark, state: RoomState): number {
  const seq = bookmark.incarnation === state.incarnation ? bookmark.seq : 0;
  return Math.max(0, state.headSeq - Math.max(seq, state.firstSeq - 1));
}
