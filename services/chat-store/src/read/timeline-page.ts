import { checkWithinHead } from "../rules/checks.js";
import type { HistoryPage, HistoryRange, RoomView } from "../storage/room-view.js";

export interface TimelineRequest {
  /** Any message of the thread to read, or 0 for the room's timeline. */
  readonly parentSeq: number;
  readonly viewer: string | undefined;
  /** The viewer may not see the messages through this seq. */
  readonly hiddenSeq: number;
}

/** One page of a room, or of one of its threads, as a person sees it. */
export async function timelinePage(
  room: RoomView,
  range: HistoryRange,
  { parentSeq: namedSeq, viewer, hiddenSeq }: TimelineRequest,
  bytesMax: number,
): Promise<HistoryPage> {
  checkWithinHead("parent_seq", namedSeq, room.state);
  if (range.first > range.last) return { messages: [], hasMore: false };
  const pageOf = (parentSeq: number): Promise<HistoryPage> =>
    room.timeline({ ...range, parentSeq, viewer }, bytesMax);
  // Callers nearly always name a thread's first message, so only an empty page pays for the search.
  const page = await pageOf(namedSeq);
  if (namedSeq === 0 || page.messages.length > 0) return page;
  const firstSeq = await threadOf(room, namedSeq, hiddenSeq);
  return firstSeq === namedSeq ? page : pageOf(firstSeq);
}

/** The first message of the thread that a reply to `seq` would join. A trimmed or hidden one stands for itself. */
async function threadOf(room: RoomView, seq: number, hiddenSeq: number): Promise<number> {
  if (seq < room.state.firstSeq || seq <= hiddenSeq) return seq;
  const [links] = await room.links([seq]);
  if (!links?.replacesSeq) return links?.parentSeq || seq;
  return links.replacesSeq > hiddenSeq ? threadOf(room, links.replacesSeq, hiddenSeq) : seq;
}
