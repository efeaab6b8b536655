import type { ChatMessage } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

/** The seq of the undeleted reaction that has the sender, target and body of this one, or 0. */
export async function ownSeqOf(room: RoomView, { reactsToSeq, sender, body }: ChatMessage): Promise<number> {
  const counts = await room.reactions(reactsToSeq, sender);
  return counts.find((count) => Buffer.compare(count.body, body) === 0)?.ownSeq ?? 0;
}
