/** The random calls of the model test. A link is given as a distance `back` from the head, so that most find a target. */

import fc from "fast-check";

const MEMBERS = ["@zoë:example.org", "auth0|42", "\uffee", "😀"];

const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const rarely = (arbitrary, usual) => weighted([9, fc.constant(usual)], [1, arbitrary]);
const bytes = (...texts) => fc.constantFrom(...texts).map((text) => Buffer.from(text));

const room = fc.constantFrom("a..b", "a..b", "*", "../x");
const member = fc.constantFrom(...MEMBERS);
const namedDevice = fc.constantFrom("phone", "lap.top", "📺");
const device = fc.oneof(fc.constant(""), namedDevice);
const seq = fc.nat(40);
const back = weighted([12, fc.nat(4)], [3, fc.nat(30)], [1, fc.constant(-1)]);
/** An apt call passes over the targets and members that would only be refused. */
const apt = fc.constantFrom(true, true, false);
const dryRun = fc.constantFrom(false, false, true);
const metadata = bytes("", "Title", "\0");

const content = {
  kind: fc.constantFrom(1, 1, 1, 6),
  sender: fc.constantFrom(MEMBERS[0], MEMBERS[0], MEMBERS[0], MEMBERS[3], "\ufeffbob"),
  silent: fc.constantFrom(false, false, false, true),
  body: fc.oneof(bytes(""), fc.uint8Array({ maxLength: 200, size: "max" }).map(Buffer.from)),
  mentions: fc.oneof(fc.constant([]), fc.array(member, { maxLength: 5, size: "max" })),
  idempotencyKey: fc.oneof(
    fc.constant(""),
    fc.nat(200).map((n) => `k${n}`),
  ),
  expectedHead: rarely(seq, undefined),
};
const linked = (fields, more) => fc.record({ ...content, ...more, fields: fc.constant(fields), back, apt });
const reaction = linked(["reactsToSeq"], {
  body: weighted([12, bytes("👍", "👍", "+", "\0")], [1, bytes("", "12345")]),
  mentions: weighted([30, fc.constant([])], [1, fc.constant([MEMBERS[1]])]),
});
const append = weighted(
  [30, linked([])],
  [15, linked(["replacesSeq"])],
  [20, linked(["parentSeq"])],
  [30, reaction],
  [1, linked(["replacesSeq", "parentSeq"], { mentions: fc.constant([]) })],
  [1, linked(["parentSeq", "reactsToSeq"], { mentions: fc.constant([]) })],
);
const page = {
  sinceSeq: rarely(seq, undefined),
  untilSeq: rarely(seq, undefined),
  skipDeleted: fc.boolean(),
  afterSeq: fc.oneof(fc.constant(0), fc.nat(20)),
  beforeSeq: fc.oneof(fc.constant(0), seq),
  limit: fc.integer({ min: 1, max: 9 }),
  newestFirst: fc.boolean(),
  apt,
};

const step = (weight, rpc, fields = {}) => [
  weight,
  fc.record({ rpc: fc.constant(rpc), room, request: fc.record(fields) }),
];
export const steps = fc.array(
  weighted(
    step(10, "openRoom", {
      members: fc.oneof(fc.constant([]), fc.array(member, { maxLength: 3 })),
      metadata,
    }),
    step(6, "updateRoom", {
      metadata: maybe(metadata),
      expectedMetadata: maybe(metadata),
      bytesCliff: maybe(fc.constantFrom(0, 0, 900, 5000)),
      msgsCliff: maybe(fc.constantFrom(0, 0, 20, 90)),
      retentionMs: maybe(fc.constantFrom(0, 86_400_000)),
    }),
    step(6, "listConversations", {
      member,
      pageSize: fc.integer({ min: 1, max: 3 }),
      unreadOnly: fc.boolean(),
      prefix: fc.constantFrom("", "", "1/", "2/a"),
    }),
    step(8, "getBadges", { members: fc.array(member, { minLength: 1, maxLength: 4 }) }),
    step(1, "closeRoom"),
    step(8, "reopenRoom"),
    step(36, "append", { append }),
    step(16, "appendStream", { appends: fc.array(append, { maxLength: 8 }) }),
    step(4, "retry", { back }),
    step(6, "reactAgain", { back, body: bytes("👍", "+", "\0", "x"), takeBack: fc.boolean() }),
    step(10, "atOnce", {
      calls: fc.array(weighted([3, append], [2, fc.record({ back })]), { minLength: 3, maxLength: 4 }),
    }),
    step(16, "ack", { member, device, deliveredSeq: seq, readSeq: fc.oneof(fc.constant(0), seq) }),
    step(12, "joinRoom", { member, fromNow: fc.boolean() }),
    step(3, "leaveRoom", { member }),
    step(8, "updateMember", {
      apt,
      member,
      muted: maybe(fc.boolean()),
      metadata: maybe(bytes("", "mod", "too long")),
    }),
    step(4, "listMembers", { asMember: maybe(member) }),
    step(12, "deleteMessage", { back }),
    step(10, "fetch", { ...page, sinceSeq: maybe(seq), untilSeq: maybe(seq) }),
    step(3, "fetch", { ...page, skipDeleted: fc.constant(false), asMember: member }),
    step(8, "fetch", { ...page, timeline: fc.constant(true), asMember: maybe(member) }),
    step(6, "fetch", { ...page, timeline: fc.boolean(), back, asMember: maybe(member) }),
    step(5, "readAll", { asMember: maybe(member), apt }),
    step(10, "subscribe", { member, device }),
    step(3, "forgetDevice", { member, device: namedDevice }),
    step(5, "eraseMessages", {
      seqs: fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1, maxLength: 3 }),
      dryRun,
    }),
    step(3, "eraseMember", { member, dryRun }),
    step(6, "trimRoom", { throughSeq: fc.integer({ min: 1, max: 40 }), byTime: fc.boolean(), dryRun }),
    step(1, "destroyRoom"),
    step(5, "reimport"),
    step(2, "compact"),
    step(1, "restart", { signal: fc.constantFrom("SIGKILL", "SIGTERM") }),
  ),
  { minLength: 380, maxLength: 400 },
);
