import { atEndOf, type Bookmark, isAheadOf, startingAfter } from "../../delivery/engine/bookmark.js";
import type { RoomState } from "../../rules/room-state.js";
import type { Group } from "./group-list.js";

export interface GroupBookmark extends Bookmark {
  /** That of the room which the seqs are of. It outlasts an export, which an incarnation does not. 0 if unknown. */
  readonly createdMs: number;
}

/**
 * The incarnation of a bookmark that has yet to meet its room in this store. Its `deletions` are as
 * `GroupRoom.deleted_count`.
 */
export const UNFITTED = -1;

/** The bookmark that a group reads on from, once it has been sent the notice if there is one. */
export interface Fit {
  readonly bookmark: GroupBookmark;
  readonly notice?: { readonly destroyed: true } | { readonly rewoundToSeq: number };
}

export function unfitted(createdMs: number, seq: number, trimmedSeq = 0, deletions = 0): GroupBookmark {
  return { ...startingAfter(seq, UNFITTED), trimmedSeq, deletions, createdMs };
}

export function isGone({ version, destroyed }: RoomState): boolean {
  return version === 0 || destroyed;
}

/** Whether the group has been told of the room's last destroy, and has not begun a later room of the name. */
export function holdsNothing({ incarnation, seq, createdMs }: GroupBookmark, state: RoomState): boolean {
  return incarnation === state.incarnation && seq === 0 && createdMs === 0;
}

/** Whether the bookmark is of a room that has yet to be imported. */
export function awaitsRoom({ incarnation, createdMs }: GroupBookmark, { version }: RoomState): boolean {
  return version === 0 && incarnation === UNFITTED && createdMs > 0;
}

/** Where a group starts in a room of which it holds nothing. */
export function startOf(state: RoomState, group: Group, rewinds = 0): GroupBookmark {
  // In a room that came here together with the group, having no bookmark means that it was owed everything.
  const cameTogether =
    group.importedMs !== undefined &&
    state.incarnation === 0 &&
    state.createdMs <= group.importedMs &&
    (state.restored || state.importedMs <= group.importedMs);
  const seq = group.fromNow && !cameTogether ? state.importedSeq : 0;
  return { ...unfitted(state.createdMs, seq, Math.min(seq, state.firstSeq - 1)), rewinds };
}

/**
 * Fits a group's bookmark to what has become of its room: a destroy, a restore, or the loss of its newest commits. If
 * `state` ends before the bookmark, it must be a current state.
 */
export function fit(state: RoomState, given: GroupBookmark | undefined, group: Group): Fit {
  const nothing = (rewinds = 0) => ({ ...startingAfter(0, state.incarnation, rewinds), createdMs: 0 });
  if (!given || holdsNothing(given, state) || awaitsRoom(given, state)) {
    if (isGone(state)) return { bookmark: nothing(given?.rewinds) };
    return carriedOver(state, startOf(state, group, given?.rewinds), group);
  }
  const rewinds = given.rewinds + Number(isAheadOf(given, state));
  const isSameRoom =
    given.createdMs === state.createdMs || (given.createdMs === 0 && given.incarnation === state.incarnation);
  if (isGone(state) || !isSameRoom) return { bookmark: nothing(rewinds), notice: { destroyed: true } };
  if (given.incarnation === state.incarnation && given.seq <= state.headSeq)
    return { bookmark: { ...given, createdMs: state.createdMs } };
  return carriedOver(state, { ...given, rewinds }, group);
}

/** For a bookmark of this room that was made in another store, before an import, or in a history that is lost. */
function carriedOver(state: RoomState, from: GroupBookmark, group: Group): Fit {
  const { incarnation, createdMs } = state;
  const isUnfitted = from.incarnation === UNFITTED;
  const cameBack = isUnfitted
    ? state.importedMs > 0 && state.importedMs >= (group.exportedMs ?? group.createdMs)
    : from.incarnation < incarnation;
  const endSeq = cameBack ? state.importedSeq : state.headSeq;
  const seq = Math.min(from.seq, endSeq);
  const trimmedSeq = Math.min(from.trimmedSeq, state.firstSeq - 1, seq);
  // With a trim in between, equal counts could be of different deletions.
  const knowsDeletions =
    isUnfitted &&
    seq === from.seq &&
    trimmedSeq === state.firstSeq - 1 &&
    from.deletions === state.deletedCount - state.trimmedDeleted;
  const start = knowsDeletions ? atEndOf(state) : startingAfter(0, incarnation);
  const bookmark = { ...start, rewinds: from.rewinds, seq, trimmedSeq, createdMs };
  const isRewound = seq < from.seq || (cameBack && (state.restored || !isUnfitted));
  return isRewound ? { bookmark, notice: { rewoundToSeq: endSeq } } : { bookmark };
}
