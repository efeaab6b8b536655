import fc from "fast-check";
import { expect, test } from "vitest";
import { isSilent } from "./agent.js";
import { Board } from "./board.js";
import { liveClaims } from "./claims.js";
import { Plan } from "./plan.js";
import { draftOf } from "./post.js";

const LIMITS = {
  store: "embedded",
  max_posts: 3,
  versions_max: 4,
  watch_buffer_events: 1,
  thread_followers_max: 8,
  roster_max: 8,
  agents_max: 8,
  claims_max: 8,
  retention_bytes_max: 2 ** 20,
};
const PANES = ["w1", "w2", "w3"];
const blank = {
  v: 1,
  paneId: "w1",
  persona: "",
  kind: "",
  text: "",
  threadId: "",
  ts: 0n,
  toPaneId: "",
  toPersona: "",
  toPaneIds: [],
  answers: false,
  person: false,
};
const post = (fields, atMs = 0) => ({ type: "post", draft: draftOf({ ...blank, ...fields }, atMs) });
const status = (paneId, state, atMs = 0) => ({ type: "status", paneId, state, persona: "", note: "", atMs });
const claim = (paneId, name, atMs, ttlMs = 10) => ({ type: "claim", paneId, name, atMs, ttlMs });

/** Decides the commands in batches of `size`, and applies them. */
function run(commands, { size = 1, ...rows } = {}) {
  const limits = { ...LIMITS, ...rows };
  const board = new Board(limits);
  const decisions = [];
  for (let at = 0; at < commands.length; at += size) {
    const plan = new Plan(board, limits);
    const batch = commands.slice(at, at + size).map((command) => plan.decide(command));
    for (const change of batch.flatMap(({ changes }) => changes)) board.apply(change);
    decisions.push(...batch);
  }
  return { board, decisions, verdicts: decisions.map(({ verdict }) => verdict) };
}

test.for([
  ["BLOCKED", "blocked", "why"],
  ["task-done", "done", "why"],
  ["milestone", "working", ""],
])("a post of kind %s makes its pane %s", ([kind, state, note]) => {
  const { board } = run([status("w1", "left"), post({ kind, text: "why" }, 5)]);
  expect(board.agents.get("w1")).toMatchObject({ state, note, stateSinceMs: 5 });
});

test("only a working agent falls silent, and a repeated status is no change", () => {
  const { board, decisions } = run([
    status("w1", "working"),
    status("w2", "blocked"),
    status("w1", "working", 5),
  ]);
  const silentAt = (nowMs) => board.agents.list().map((agent) => isSilent(agent, nowMs, 10));

  expect(decisions[2].changes).toEqual([]);
  expect([silentAt(9), silentAt(10)]).toEqual([
    [false, false],
    [true, false],
  ]);
  board.agents.see("w1", 5);
  expect(silentAt(10)).toEqual([false, false]);
});

test("past agents_max a status is refused, and a post never is", () => {
  const { verdicts } = run([status("w1", "idle"), status("w2", "idle"), post({ paneId: "w2" })], {
    agents_max: 1,
  });
  expect(verdicts).toEqual(["accepted", "agents-full", "accepted"]);
});

test("a claim is renewed by its holder, and frees its name and its place when it expires", () => {
  const commands = [
    claim("w1", "a", 0),
    claim("w1", "a", 9),
    claim("w2", "a", 18),
    claim("w2", "b", 18),
    claim("w2", "b", 19),
  ];
  const { board, decisions, verdicts } = run(commands, { claims_max: 1 });

  expect(verdicts).toEqual(["accepted", "accepted", "held", "claims-full", "accepted"]);
  expect(decisions[2].claim).toMatchObject({ paneId: "w1", claimedMs: 0, expiresMs: 19 });
  expect([...board.claims.keys()]).toEqual(["b"]);
});

test("a busy thread's replies go to its starter and to those who replied last", () => {
  const replies = ["w1", "w2", "w3", "w4"].map((paneId) => post({ paneId, threadId: "w1/t" }));
  const { board } = run(replies, { thread_followers_max: 1 });
  const inboxOf = (paneId) => board.posts.index.inboxes.first(board.agents.get(paneId), 0, 9);
  expect(PANES.map(inboxOf)).toEqual([[2, 3, 4], [3], [4]]);
});

const paneId = fc.constantFrom(...PANES);
const persona = fc.constantFrom("", "Lead", "lead", "tester");
const name = fc.constantFrom("a", "b");
const steps = fc.array(
  fc.oneof(
    fc.record({
      type: fc.constant("post"),
      paneId,
      persona,
      kind: fc.constantFrom("", "blocked", "task-done"),
      threadId: fc.constantFrom("", "w1/t", "w2/t"),
      toPaneId: fc.constantFrom("", "", ...PANES),
      toPersona: persona,
    }),
    fc.record({
      type: fc.constant("status"),
      paneId,
      persona,
      state: fc.constantFrom("idle", "left"),
      note: fc.constant(""),
    }),
    fc.record({ type: fc.constant("read"), paneId, ordinal: fc.integer({ min: 1, max: 6 }) }),
    fc.record({
      type: fc.constantFrom("claim", "release"),
      paneId,
      name,
      ttlMs: fc.integer({ min: 1, max: 9 }),
    }),
  ),
  { maxLength: 60, size: "max" },
);

/** The rules, worked out from the whole history. The clock is the number of the step. */
function reference(history) {
  const posts = history.filter(({ type }) => type === "post");
  const agents = PANES.flatMap((paneId) => {
    const own = history.filter((step) => step.paneId === paneId && !step.name);
    const last = own.findLast(({ type }) => type !== "read");
    const state = last
      ? (last.state ?? { blocked: "blocked", "task-done": "done", "": "working" }[last.kind])
      : "idle";
    const persona = own.findLast((step) => step.persona)?.persona ?? `pane-${paneId}`;
    const readOrdinal = Math.max(0, ...own.map(({ ordinal = 0 }) => ordinal));
    const isFor = (one, place) => {
      const earlier = posts
        .slice(0, place)
        .filter(({ threadId }) => threadId !== "" && threadId === one.threadId);
      const isRoot =
        one.threadId === `${one.paneId}/t` && !earlier.some((other) => other.paneId === one.paneId);
      const follows = one.threadId === `${paneId}/t` || earlier.some((other) => other.paneId === paneId);
      const isNamed = one.toPaneId
        ? one.toPaneId === paneId
        : one.toPersona.toLowerCase() === persona.toLowerCase();
      return one.paneId !== paneId && place >= readOrdinal && (isNamed || (follows && !isRoot));
    };
    const inbox = posts.flatMap((one, place) => (isFor(one, place) ? place + 1 : []));
    return own.length > 0 ? { paneId, persona, state, readOrdinal, inbox, unread: inbox.length } : [];
  });
  const claims = new Map();
  for (const [atMs, { type, name, paneId, ttlMs }] of history.entries()) {
    const held = claims.get(name);
    if (!name || (held?.expiresMs > atMs && held.paneId !== paneId)) continue;
    claims.set(name, { name, paneId, expiresMs: type === "claim" ? atMs + ttlMs : 0 });
  }
  const live = ["a", "b"].map((name) => claims.get(name)).filter((one) => one?.expiresMs > history.length);
  return { agents, claims: live };
}

function shownBy({ agents, posts, claims }, nowMs) {
  const { inboxes } = posts.index;
  return {
    agents: agents.list().map((agent) => {
      const { paneId, persona, state, readOrdinal } = agent;
      const [inbox, unread] = [inboxes.first(agent, readOrdinal, 99), inboxes.count(agent, readOrdinal)];
      return { paneId, persona, state, readOrdinal, inbox, unread };
    }),
    claims: liveClaims({ claims, agents }, nowMs).map(({ name, paneId, expiresMs }) => ({
      name,
      paneId,
      expiresMs,
    })),
  };
}

/** As a record gives it back: the last entry of each agent and claim, and then the posts. */
function restored(changes) {
  const keyOf = ({ effect }) => effect.agent?.paneId ?? effect.claim?.name ?? effect.name;
  const standing = new Map(changes.filter(keyOf).map((change) => [keyOf(change), change]));
  const board = new Board(LIMITS);
  for (const change of [...standing.values(), ...changes.filter((one) => !keyOf(one))]) board.restore(change);
  return board;
}

test("states, inboxes and claims follow the rules in batches of any size, and after a restore", () => {
  const property = fc.property(steps, fc.integer({ min: 1, max: 9 }), (drawn, size) => {
    let head = 0;
    const history = drawn.filter(({ type, ordinal = 0 }) => {
      if (type === "post") head++;
      return ordinal <= head;
    });
    const commands = history.map((step, atMs) =>
      step.type === "post" ? post(step, atMs) : { ...step, atMs },
    );
    const { board, decisions } = run(commands, { size });
    const expected = reference(history);

    expect(shownBy(board, history.length)).toEqual(expected);
    expect(shownBy(restored(decisions.flatMap(({ changes }) => changes)), history.length)).toEqual(expected);
  });
  fc.assert(property, { seed: 12, numRuns: 300 });
});
