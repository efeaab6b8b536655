import { MessageSchema } from "@postroom/contracts/chat";
import { decode } from "@postroom/contracts/codec";
import type { Content } from "../rules/checks.js";
import { type LinkFacts, linkedSeq, type ReactionCount } from "../rules/links.js";
import type { ChatMessage } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

/** The edits of a message that are not trimmed, oldest first and deleted ones included. */
export async function editsOf(room: RoomView, seq: number): Promise<number[]> {
  const [list] = await room.editLists(seq, seq);
  return list?.edits.filter((edit) => edit >= room.state.firstSeq) ?? [];
}

/** Nothing, if the seq is trimmed or past the head. */
export async function messageAt(room: RoomView, seq: number): Promise<ChatMessage | undefined> {
  if (seq < room.state.firstSeq || seq > room.state.headSeq) return undefined;
  return (await room.messages(seq, seq, 0))[0];
}

/** The edits past `afterSeq` of the messages from one seq to another, which may be trimmed. */
export async function editsAfter(
  room: RoomView,
  fromSeq: number,
  toSeq: number,
  afterSeq: number,
): Promise<number[]> {
  if (afterSeq >= room.state.headSeq) return [];
  const lists = await room.editLists(fromSeq, toSeq);
  return lists.flatMap(({ edits }) => edits.filter((edit) => edit > afterSeq)).sort((a, b) => a - b);
}

/** Up to `limit` reactions past `afterSeq` to the room's messages through `toSeq`, rising. None is erased. */
export async function reactionsAfter(
  room: RoomView,
  toSeq: number,
  afterSeq: number,
  limit: number,
): Promise<number[]> {
  const { firstSeq, headSeq, reactionCount } = room.state;
  if (reactionCount === 0 || toSeq < firstSeq || afterSeq >= headSeq) return [];
  return (await room.reactionSeqs(firstSeq, toSeq, afterSeq, limit)).sort((a, b) => a - b);
}

/** What bears on an edit, a reply or a reaction. Nothing, unless the room holds the original that it names. */
export async function linkFacts(
  room: RoomView,
  content: Content,
  hiddenSeq: number,
): Promise<LinkFacts | undefined> {
  const namedSeq = (await replyInPlaceOf(room, content.parentSeq, hiddenSeq)) ?? linkedSeq(content);
  const [named, deleted] = await Promise.all([messageAt(room, namedSeq), room.isDeleted(namedSeq)]);
  const original = named?.replacesSeq ? await messageAt(room, named.replacesSeq) : named;
  if (!original) return undefined;
  const { seq, sender, parentSeq, reactsToSeq } = original;
  const target = { seq, sender, parentSeq, reactsToSeq, deleted };
  if (content.replacesSeq > 0) return { target, edits: await editsOf(room, seq) };
  if (content.parentSeq > 0) return { target };
  const reactions = await room.reactions(seq, content.sender);
  const ownSeq = ownSeqAmong(reactions, content.body);
  return { target, reactions, standing: ownSeq ? await messageAt(room, ownSeq) : undefined };
}

/** The seq of the undeleted reaction that has the sender, target and body of this one, or 0. */
export async function ownSeqOf(room: RoomView, { reactsToSeq, sender, body }: ChatMessage): Promise<number> {
  return ownSeqAmong(await room.reactions(reactsToSeq, sender), body);
}

function ownSeqAmong(reactions: readonly ReactionCount[], body: Uint8Array): number {
  return reactions.find((count) => Buffer.compare(count.body, body) === 0)?.ownSeq ?? 0;
}

/** A thread goes on when its first message is trimmed or hidden. A reply that is neither then stands for that one. */
async function replyInPlaceOf(
  room: RoomView,
  parentSeq: number,
  hiddenSeq: number,
): Promise<number | undefined> {
  const { firstSeq, headSeq: last, replyCount } = room.state;
  const first = Math.max(firstSeq, hiddenSeq + 1);
  if (parentSeq === 0 || parentSeq >= first || first > last || replyCount === 0) return undefined;
  const range = {
    first,
    last,
    limit: 1,
    newestFirst: true,
    skipDeleted: false,
    parentSeq,
    viewer: undefined,
  };
  const [reply] = (await room.timeline(range, 0)).messages;
  return reply && decode(MessageSchema, reply).seq;
}
