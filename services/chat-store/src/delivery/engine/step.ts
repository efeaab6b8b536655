import type { Deletion } from "@postroom/contracts/plain-chat";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { linkedSeq, mayHaveLinks } from "../../rules/links.js";
import type { Links } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import { unlessDamaged } from "../../storage/damage.js";
import type { RoomView } from "../../storage/room-view.js";
import { type Bookmark, lagOf, startingAfter } from "./bookmark.js";
import type { MessageFrame, MessageFrames } from "./message-frames.js";

/** The most that one deleted seq takes in a frame. */
const SEQ_BYTES = 8;
const DELETION_BYTES = 20;
/** About what a message takes in a frame beside its body. */
const MESSAGE_BYTES = 64;
const AHEAD_BYTES = 4096;

export interface Notice {
  readonly destroyed?: true;
  readonly trimmedThroughSeq?: number;
  readonly deletedSeqs?: number[];
  readonly deletions?: Deletion[];
}

/** What one frame says about a room, and the reader's bookmark after it. It may have nothing to say. */
export interface Step {
  readonly bookmark: Bookmark;
  readonly notice?: Notice;
  readonly messages?: MessageFrame;
  /** Of the next message, which the bookmark is past. */
  readonly damage?: Refusal;
}

export interface StepOptions {
  readonly frames: MessageFrames;
  readonly bytesMax: number;
  readonly deletionsMax: number;
  /** Tells of a trim even if the reader has been sent all that it took. */
  readonly everyTrim: boolean;
  /** The messages past this seq are left for a later step. */
  readonly throughSeq?: number | undefined;
}

/** A reader's next step in a room as of `state`: a destroy, then a trim, then deletions, then messages. */
export async function nextStep(
  room: RoomView | undefined,
  state: RoomState,
  from: Bookmark,
  options: StepOptions,
): Promise<Step> {
  if (from.incarnation < state.incarnation)
    return { bookmark: startingAfter(0, state.incarnation, from.rewinds), notice: { destroyed: true } };
  if (!room || state.destroyed) return { bookmark: from };
  let bookmark = from.seq === 0 || from.seq === state.openedSeq ? atStartOf(state, from) : from;

  const trimmedSeq = state.firstSeq - 1;
  if (trimmedSeq > (options.everyTrim ? bookmark.trimmedSeq : bookmark.seq)) {
    return {
      bookmark: { ...bookmark, trimmedSeq, seq: Math.max(bookmark.seq, trimmedSeq) },
      notice: { trimmedThroughSeq: trimmedSeq },
    };
  }
  if (bookmark.deletions < state.deletedCount) {
    const step = await deletionStep(room, state, bookmark, options);
    if (step.notice || step.bookmark.deletions < state.deletedCount) return step;
    bookmark = step.bookmark;
  }
  const throughSeq = Math.min(state.headSeq, options.throughSeq ?? Infinity);
  if (bookmark.seq >= throughSeq) return { bookmark };
  try {
    const messages = await options.frames.after(room, state, bookmark.seq, options.bytesMax, throughSeq);
    return { bookmark: { ...bookmark, seq: messages.lastSeq }, messages };
  } catch (damage) {
    if (!isRefusal(damage, "STORE_CORRUPT") || !damage.metadata.seq) throw damage;
    return { bookmark: { ...bookmark, seq: bookmark.seq + 1 }, damage };
  }
}

/** A reader that holds no message needs no notice of the deletions so far, nor of an earlier room's seqs. */
function atStartOf({ openedSeq, deletedCount, headSeq }: RoomState, from: Bookmark): Bookmark {
  const trimmedSeq = Math.max(from.trimmedSeq, openedSeq);
  return { ...from, seq: openedSeq, trimmedSeq, deletions: deletedCount, deletionHead: headSeq };
}

/** About how many bytes the steps from a bookmark to the room's end hold. */
export function bytesAhead(bookmark: Bookmark, state: RoomState): number {
  const messageBytes = MESSAGE_BYTES + state.bodyBytes / (state.headSeq || 1);
  const deletions = Math.max(0, state.deletedCount - bookmark.deletions);
  return lagOf(bookmark, state) * messageBytes + deletions * bytesPerDeletion(state);
}

/**
 * Puts a short backlog into the cache. Many rooms that do so together share a round trip, though a new stream's
 * writes are small and each holds only a few of them. A failure is left for the step to meet.
 */
export async function readAhead(room: RoomView, from: Bookmark, frames: MessageFrames): Promise<void> {
  const { state } = room;
  const isNext = from.incarnation === state.incarnation && from.seq + 1 >= state.firstSeq;
  if (isNext && from.seq < state.headSeq && bytesAhead(from, state) <= AHEAD_BYTES)
    await Promise.allSettled([frames.after(room, state, from.seq, AHEAD_BYTES)]);
}

export function bytesOf({ messages, notice }: Step): number {
  if (messages) return messages.frame.bytes.length;
  return (notice?.deletedSeqs?.length ?? 0) * SEQ_BYTES + (notice?.deletions?.length ?? 0) * DELETION_BYTES;
}

async function deletionStep(
  room: RoomView,
  state: RoomState,
  from: Bookmark,
  { bytesMax, deletionsMax }: StepOptions,
): Promise<Step> {
  const limit = Math.min(deletionsMax, Math.ceil(bytesMax / bytesPerDeletion(state)));
  const after = from.deletions === 0 ? from.seq : { headSeq: from.deletionHead, index: from.deletions - 1 };
  // The view may have moved on. Later tombstones are left for a later step, as a frame of `state` may not show them.
  const page = (await room.tombstones(after, limit)).filter(({ index }) => index < state.deletedCount);
  const last = page[limit - 1];
  const bookmark = last
    ? { ...from, deletions: last.index + 1, deletionHead: last.headSeq }
    : { ...from, deletions: state.deletedCount, deletionHead: state.headSeq };
  // A message that is not yet sent will go out marked as deleted.
  const seqs = page.map(({ seq }) => seq).filter((seq) => seq > from.trimmedSeq && seq <= from.seq);
  if (seqs.length === 0) return { bookmark };
  const untrimmed = mayHaveLinks(state) ? seqs.filter((seq) => seq >= state.firstSeq) : [];
  const deletions = (await intactLinks(room, untrimmed)).flatMap((links, at) => {
    if (!links || linkedSeq(links) === 0) return [];
    return {
      seq: untrimmed[at] as number,
      replacesSeq: links.replacesSeq,
      parentSeq: links.parentSeq,
      reactsToSeq: links.reactsToSeq,
    };
  });
  return { bookmark, notice: { deletedSeqs: seqs, ...(deletions.length > 0 && { deletions }) } };
}

function bytesPerDeletion(state: RoomState): number {
  return SEQ_BYTES + (mayHaveLinks(state) ? DELETION_BYTES : 0);
}

/** A damaged message has none. */
async function intactLinks(room: RoomView, seqs: readonly number[]): Promise<Array<Links | undefined>> {
  if (seqs.length === 0) return [];
  const all = await room.links(seqs).catch(unlessDamaged);
  return all ?? Promise.all(seqs.map(async (seq) => (await room.links([seq]).catch(unlessDamaged))?.[0]));
}
