// The events that subscriptions and the feed have in common.

import type { ConsumeResponse } from "@postroom/contracts/plain-chat";
import type { ChatDeletedEvent, ChatMessageEvent, Deletion, Message } from "./types.js";

export function messageEvent(room: string, message: Message): ChatMessageEvent {
  const { seq, kind, sender, body, epochMs, silent, replacesSeq, parentSeq, reactsToSeq, mentions } = message;
  return {
    type: "message",
    room,
    seq,
    kind,
    sender,
    body,
    epochMs,
    silent,
    replacesSeq,
    parentSeq,
    reactsToSeq,
    mentions,
  };
}

export function deletedEvent(
  room: string,
  { seq, replacesSeq, parentSeq, reactsToSeq }: Partial<Deletion> & { seq: number },
): ChatDeletedEvent {
  return {
    type: "deleted",
    room,
    seq,
    ...(replacesSeq ? { replacesSeq } : {}),
    ...(parentSeq ? { parentSeq } : {}),
    ...(reactsToSeq ? { reactsToSeq } : {}),
  };
}

/** One for each of a frame's `deletedSeqs`. */
export function deletedEvents({
  room,
  deletedSeqs,
  deletions,
}: Pick<ConsumeResponse, "room" | "deletedSeqs" | "deletions">): ChatDeletedEvent[] {
  if (deletedSeqs.length === 0) return [];
  const bySeq = new Map(deletions.map((deletion) => [deletion.seq, deletion]));
  return deletedSeqs.map((seq) => deletedEvent(room, bySeq.get(seq) ?? { seq }));
}
