import { expect } from "vitest";
import { range } from "../support/range.js";
import { latin1, reactionsOf, rising, timelineOf, withoutEmpty } from "./conversation-support.js";

/** The answers that a room must give, worked out from nothing but its log. */
export async function modelOf(room) {
  const { firstSeq, headSeq } = room.state;
  const log = firstSeq <= headSeq ? await room.messages(firstSeq, headSeq, Infinity) : [];
  const deleted = new Set((await room.tombstones(0, 100_000)).map(({ seq }) => seq));
  const standing = log.filter(({ seq }) => !deleted.has(seq));
  const reactions = (seq, viewer) => {
    const all = standing.filter(({ reactsToSeq }) => reactsToSeq === seq);
    return [...new Set(all.map(({ body }) => latin1(body)))].sort().map((body) => {
      const alike = all.filter((one) => latin1(one.body) === body);
      return [body, alike.length, alike.find(({ sender }) => sender === viewer)?.seq ?? 0];
    });
  };
  const show = ({ seq, sender, body, silent, parentSeq, mentions }, viewer) => {
    const replies = standing.filter((one) => one.parentSeq === seq);
    const kept = {
      seq,
      sender,
      silent,
      parentSeq,
      replyCount: replies.length,
      lastReplySeq: replies.at(-1)?.seq,
    };
    if (deleted.has(seq)) return withoutEmpty({ ...kept, deleted: true });
    const newest = standing.findLast(({ replacesSeq }) => replacesSeq === seq);
    const content = { body: latin1(newest?.body ?? body), editedSeq: newest?.seq, mentions };
    return withoutEmpty({ ...kept, ...content, reactions: reactions(seq, viewer) });
  };
  const timeline = ({ first, last, limit, newestFirst, skipDeleted, parentSeq, viewer }) => {
    const found = (skipDeleted ? standing : log).filter(
      (one) =>
        one.seq >= first &&
        one.seq <= last &&
        one.parentSeq === parentSeq &&
        !one.replacesSeq &&
        !one.reactsToSeq,
    );
    if (newestFirst) found.reverse();
    return { messages: found.slice(0, limit).map((one) => show(one, viewer)), hasMore: found.length > limit };
  };
  const mentions = (member, afterSeq) =>
    standing
      .filter((one) => one.seq > afterSeq && one.sender !== member && one.mentions.includes(member))
      .map(({ seq, silent, replacesSeq }) => ({ seq, silent, replacesSeq }));
  return { log, reactions, timeline, mentions };
}

export const MEMBERS = ["alice", "bob", "bobby", "zoë"];

export async function expectModel(room, random) {
  const model = await modelOf(room);
  const { firstSeq, headSeq } = room.state;
  if (firstSeq > headSeq) return;
  const anySeq = () => firstSeq + random.below(headSeq - firstSeq + 1);
  const parents = [0, ...new Set(model.log.map(({ parentSeq }) => parentSeq))];
  const asked = range(1, 8).map((n) => {
    const [first, last] = n > 3 ? [anySeq(), anySeq()].sort(rising) : [firstSeq, headSeq];
    const [newestFirst, skipDeleted] = [random.below(2) > 0, random.below(2) > 0];
    const [parentSeq, limit] = n > 1 ? [random.pick(parents), 1 + random.below(12)] : [0, 1000];
    return {
      first,
      last,
      limit,
      newestFirst,
      skipDeleted,
      parentSeq,
      viewer: random.pick([...MEMBERS, undefined]),
    };
  });
  expect(await Promise.all(asked.map((one) => timelineOf(room, one)))).toEqual(asked.map(model.timeline));
  const seqs = model.log.map(({ seq }) => seq);
  const [member, afterSeq, toSeq] = [random.pick(MEMBERS), anySeq() - 1, anySeq()];
  expect(await room.links(seqs)).toEqual(
    model.log.map(({ replacesSeq, parentSeq, reactsToSeq }) => ({ replacesSeq, parentSeq, reactsToSeq })),
  );
  const targets = [...new Set(model.log.map((one) => one.reactsToSeq))].filter((seq) => seq >= firstSeq);
  expect(await Promise.all(targets.map((seq) => reactionsOf(room, seq, member)))).toEqual(
    targets.map((seq) => model.reactions(seq, member)),
  );
  expect(await room.mentions(member, 0, 1000)).toEqual(model.mentions(member, 0));
  expect(await room.mentions(member, afterSeq, 3)).toEqual(model.mentions(member, afterSeq).slice(0, 3));
  expect((await room.reactionSeqs(firstSeq, toSeq, afterSeq, 10_000)).sort(rising)).toEqual(
    model.log
      .filter(
        (one) => one.sender && one.seq > afterSeq && one.reactsToSeq >= firstSeq && one.reactsToSeq <= toSeq,
      )
      .map(({ seq }) => seq),
  );
}
