import { ownSeqOf } from "../read/links.js";
import { linkedSeq } from "../rules/links.js";
import type { ChatMessage } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

/** What is wrong with the links of a page of the log, and with what the indexes say of each one. */
export async function linkProblems(room: RoomView, page: readonly ChatMessage[]): Promise<string[]> {
  const indexed = await room.links(page.map(({ seq }) => seq));
  const problems = page.map(async (message, at) => {
    const { seq, replacesSeq, parentSeq, reactsToSeq } = message;
    const links = indexed[at];
    const agrees =
      links?.replacesSeq === replacesSeq &&
      links.parentSeq === parentSeq &&
      links.reactsToSeq === reactsToSeq;
    const problem = linkedSeq(message) > 0 && (await problemOf(room, message));
    if (problem) return [`seq ${seq} ${problem}`];
    return agrees ? [] : [`the index has other links for seq ${seq} than its row`];
  });
  return (await Promise.all(problems)).flat();
}

async function problemOf(room: RoomView, message: ChatMessage): Promise<string | undefined> {
  const { seq, replacesSeq, parentSeq, reactsToSeq } = message;
  const targetSeq = linkedSeq(message);
  if (replacesSeq + parentSeq + reactsToSeq > targetSeq) return "has more than one link";
  if (targetSeq >= seq) return `names seq ${targetSeq}, which is not earlier`;
  if (parentSeq === 0 && !message.silent) return "is an edit or a reaction, but is not silent";
  if (reactsToSeq > 0 && message.mentions.length > 0) return "is a reaction, but has mentions";
  if (targetSeq < room.state.firstSeq) return undefined;
  const [[target], deleted, ownSeq] = await Promise.all([
    room.links([targetSeq]),
    reactsToSeq > 0 && room.isDeleted(seq),
    reactsToSeq > 0 && ownSeqOf(room, message),
  ]);
  if (target?.replacesSeq || target?.reactsToSeq)
    return `names seq ${targetSeq}, which is an edit or a reaction`;
  if (parentSeq > 0 && target?.parentSeq) return `replies to seq ${targetSeq}, which is a reply`;
  if (reactsToSeq === 0 || deleted === (ownSeq !== seq)) return undefined;
  return `is ${deleted ? "deleted, but is" : "not"} among the reactions to seq ${targetSeq}`;
}
