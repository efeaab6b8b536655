import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { intactMessages } from "../read/intact-messages.js";
import { emptyRoom, type RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import { type Bookmark, isAheadOf, mayHoldGone, UNREAD } from "./bookmark.js";

/** The most that one deleted seq takes in a frame. */
const SEQ_BYTES = 8;
const NO_ROOM = emptyRoom(0);

/** What one frame says about a room, and the group's bookmark after it. */
export interface Step {
  readonly bookmark: Bookmark;
  /** Encoded, and ending at the bookmark's seq. */
  readonly messages?: Uint8Array[];
  readonly fields?: {
    readonly destroyed?: true;
    readonly trimmedThroughSeq?: bigint;
    readonly deletedSeqs?: bigint[];
    readonly damage?: { readonly seq: bigint; readonly detail: string };
  };
}

export interface StepBounds {
  readonly items: number;
  readonly bytes: number;
}

/** About what a step takes in a frame. */
export function bytesOf({ messages = [], fields }: Step): number {
  return messages.reduce((sum, { length }) => sum + length, (fields?.deletedSeqs?.length ?? 0) * SEQ_BYTES);
}

export function stateOf(room: RoomView | undefined): RoomState {
  return room?.state ?? NO_ROOM;
}

/**
 * The next frame of a room, if there is one: a destroy, then a trim, then deletions, then messages. If the view
 * ends before the bookmark, it must be a current one.
 */
export async function nextStep(
  room: RoomView | undefined,
  from: Bookmark,
  bounds: StepBounds,
  groupCreatedMs: number,
): Promise<Step | undefined> {
  const state = stateOf(room);
  let bookmark = from;
  if (isAheadOf(from, state) || from.incarnation !== state.incarnation) {
    const rewinds = from.rewinds + Number(isAheadOf(from, state));
    bookmark = { ...UNREAD, rewinds, incarnation: state.incarnation };
    if (mayHoldGone(from, state, groupCreatedMs)) return { bookmark, fields: { destroyed: true } };
  }
  if (!room) return undefined;
  // A group that holds no message needs no notice of the deletions so far.
  if (bookmark.seq === 0)
    bookmark = { ...bookmark, deletions: state.deletedCount, deletionHead: state.headSeq };

  const trimmedSeq = state.firstSeq - 1;
  if (trimmedSeq > bookmark.trimmedSeq) {
    return {
      bookmark: { ...bookmark, trimmedSeq, seq: Math.max(bookmark.seq, trimmedSeq) },
      fields: { trimmedThroughSeq: BigInt(trimmedSeq) },
    };
  }
  if (bookmark.deletions < state.deletedCount) {
    const step = await deletionStep(room, state, bookmark, bounds);
    if (step.fields) return step;
    bookmark = step.bookmark;
  }
  return bookmark.seq < state.headSeq ? messageStep(room, state, bookmark, bounds) : undefined;
}

/** Has no fields if no tombstone is left that needs a notice. */
async function deletionStep(
  room: RoomView,
  state: RoomState,
  from: Bookmark,
  bounds: StepBounds,
): Promise<Step> {
  const limit = Math.min(bounds.items, Math.ceil(bounds.bytes / SEQ_BYTES));
  const place = from.deletions === 0 ? from.seq : { headSeq: from.deletionHead, index: from.deletions - 1 };
  const page = await room.tombstones(place, limit);
  const last = page.at(-1);
  // The view may have moved on, so that the page goes past the state.
  const endsAtLast = last && (page.length === limit || last.index >= state.deletedCount);
  const bookmark = endsAtLast
    ? { ...from, deletions: last.index + 1, deletionHead: last.headSeq }
    : { ...from, deletions: state.deletedCount, deletionHead: state.headSeq };
  // A message that is not yet sent will go out marked as deleted.
  const deletedSeqs = page
    .filter(({ seq }) => seq > from.trimmedSeq && seq <= from.seq)
    .map(({ seq }) => BigInt(seq));
  return deletedSeqs.length > 0 || page.length === limit
    ? { bookmark, fields: { deletedSeqs } }
    : { bookmark };
}

async function messageStep(
  room: RoomView,
  state: RoomState,
  from: Bookmark,
  bounds: StepBounds,
): Promise<Step> {
  const firstSeq = from.seq + 1;
  const { messages, damage } = await intactMessages(
    (lastSeq) => room.encodedMessages(firstSeq, lastSeq, bounds.bytes),
    firstSeq,
    Math.min(state.headSeq, from.seq + bounds.items),
  );
  if (messages.length > 0 || !damage)
    return { bookmark: { ...from, seq: from.seq + messages.length }, messages };
  // A damaged message is reported and passed, so that it does not hold up the room's later ones for ever.
  return {
    bookmark: { ...from, seq: firstSeq },
    fields: { damage: { seq: BigInt(firstSeq), detail: damage.detail } },
  };
}

/** Gives the damage, and throws any other error. */
export function asDamage(error: unknown): Refusal {
  if (isRefusal(error, "STORE_CORRUPT") && error.metadata.room !== undefined) return error;
  throw error;
}
