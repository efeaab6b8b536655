import { MessageSchema } from "@postroom/contracts/chat";
import { decode } from "@postroom/contracts/codec";
import type { ChatMessage } from "../rules/room.js";
import type { RoomView, TimelineRange } from "../storage/room-view.js";

/** What a timeline says of a message's replies and reactions. */
export interface Counts {
  readonly seq: number;
  readonly replyCount: number;
  readonly lastReplySeq: number;
  readonly reactions: ReadonlyArray<{ readonly body: Uint8Array; readonly count: number }>;
}

const PLAIN = { newestFirst: false, skipDeleted: false, viewer: undefined };

/** Looks for each message of a page of the log in the timeline or in its thread, and gives the counts found there. */
export async function timelineProblems(
  room: RoomView,
  page: readonly ChatMessage[],
  bytesMax: number,
): Promise<{ problems: string[]; counts: Counts[] }> {
  const [first = 0, last = 0] = [page[0]?.seq, page.at(-1)?.seq];
  const threads = new Map<number, Set<number>>([[0, new Set()]]);
  for (const { seq, replacesSeq, parentSeq, reactsToSeq } of page)
    if (replacesSeq + reactsToSeq === 0)
      threads.set(parentSeq, (threads.get(parentSeq) ?? new Set()).add(seq));

  const problems: string[] = [];
  const compare = async ([parentSeq, missing]: [number, Set<number>]): Promise<Counts[]> => {
    const where = parentSeq > 0 ? `the thread of seq ${parentSeq}` : "the timeline";
    const range = { ...PLAIN, first, last, parentSeq, limit: page.length };
    const counts = await readCounts(room, range, bytesMax / threads.size);
    for (const { seq } of counts)
      if (!missing.delete(seq)) problems.push(`seq ${seq} does not belong in ${where}`);
    for (const seq of missing) problems.push(`seq ${seq} is missing from ${where}`);
    return counts;
  };
  const counts = (await Promise.all([...threads].map(compare))).flat();
  const withReplies = counts.filter(({ replyCount, lastReplySeq }) => replyCount + lastReplySeq > 0);
  for (const found of await Promise.all(withReplies.map((one) => lastReplyProblems(room, one))))
    problems.push(...found);
  return { problems, counts };
}

async function readCounts(room: RoomView, whole: TimelineRange, bytesMax: number): Promise<Counts[]> {
  const counts: Counts[] = [];
  const deletedSeqs = new Set<number>();
  for (let { first } = whole; first <= whole.last; ) {
    const { messages, hasMore } = await room.timeline({ ...whole, first }, bytesMax);
    for (const bytes of messages) {
      const { seq, deleted, replyCount, lastReplySeq, reactions } = decode(MessageSchema, bytes);
      counts.push({ seq, replyCount, lastReplySeq, reactions });
      if (deleted) deletedSeqs.add(seq);
      first = Math.max(first, seq + 1);
    }
    if (!hasMore || messages.length === 0) break;
  }
  if (deletedSeqs.size === 0 || room.state.reactionCount === 0) return counts;
  // A timeline hides the reactions to a deleted message, which still stand.
  return Promise.all(
    counts.map(async (one) =>
      deletedSeqs.has(one.seq) ? { ...one, reactions: await room.reactions(one.seq, "") } : one,
    ),
  );
}

async function lastReplyProblems(room: RoomView, { seq, lastReplySeq }: Counts): Promise<string[]> {
  const newest = { ...PLAIN, newestFirst: true, skipDeleted: true, limit: 1 };
  const { messages } = await room.timeline(
    { ...newest, first: seq, last: room.state.headSeq, parentSeq: seq },
    0,
  );
  const found = messages[0] ? decode(MessageSchema, messages[0]).seq : 0;
  return found === lastReplySeq
    ? []
    : [`the last reply to seq ${seq} is ${found}, but the timeline says ${lastReplySeq}`];
}
