import { quote } from "@postroom/shared/text";
import type { Pace } from "../read/walk.js";
import type { ChatMessage } from "../rules/room.js";
import type { Mention, RoomView } from "../storage/room-view.js";

const MEMBERS_PER_TURN = 200;

/** Where the index of mentions differs from a page of the log, for each member that the page mentions. */
export async function mentionProblems(
  room: RoomView,
  page: readonly ChatMessage[],
  undeleted: ReadonlySet<number>,
  pace: Pace,
): Promise<string[]> {
  const inLog = new Map<string, ChatMessage[]>();
  for (const message of page) {
    for (const member of message.mentions) {
      const found = inLog.get(member) ?? [];
      if (undeleted.has(message.seq) && message.sender !== member) found.push(message);
      inLog.set(member, found);
    }
  }
  const [firstSeq = 0, lastSeq = 0] = [page[0]?.seq, page.at(-1)?.seq];
  const compare = async ([member, expected]: [string, ChatMessage[]]): Promise<string[]> => {
    const indexed = await room.mentions(member, firstSeq - 1, expected.length + 1);
    const [wanted, found] = [expected, indexed.filter(({ seq }) => seq <= lastSeq)];
    const odd = lacking(wanted, found) ?? lacking(found, wanted);
    return odd ? [`the index of the mentions of ${quote(member)} is wrong about seq ${odd.seq}`] : [];
  };
  const members = [...inLog];
  const problems: string[] = [];
  for (let at = 0; at < members.length; at += MEMBERS_PER_TURN) {
    if (at > 0) await pace.turn("bulk");
    problems.push(...(await Promise.all(members.slice(at, at + MEMBERS_PER_TURN).map(compare))).flat());
  }
  return problems;
}

/** The first of `these` that is not among `others`. */
function lacking(these: readonly Mention[], others: readonly Mention[]): Mention | undefined {
  const bySeq = new Map(others.map((other) => [other.seq, other]));
  return these.find(({ seq, silent, replacesSeq }) => {
    const other = bySeq.get(seq);
    return other?.silent !== silent || other.replacesSeq !== replacesSeq;
  });
}
