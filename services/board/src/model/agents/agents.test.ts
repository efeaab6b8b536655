import fc from "fast-check";
import { expect, test } from "vitest";
import { BLANK_POST } from "../../../../../test/board/blank-post.js";
import { Board } from "../board.js";
import { Plan } from "../plan.js";
import { draftOf } from "../post.js";
import { isSilent } from "./agent.js";

const LIMITS = {
  store: "embedded",
  max_posts: 3,
  versions_max: 4,
  watch_buffer_events: 1,
  thread_followers_max: 8,
  roster_max: 8,
  agents_max: 8,
  claims_max: 8,
  claim_ttl_ms: 100,
  questions_max: 64,
  retention_bytes_max: 2 ** 20,
};
const IN_NO_PROJECT = { project: "", files: [] };
const PANES = ["w1", "w2", "w3"];
const post = (fields, atMs = 0) => ({ type: "post", draft: draftOf({ ...BLANK_POST, ...fields }, atMs) });
const status = (paneId, state, atMs = 0) => ({ type: "status", paneId, state, persona: "", note: "", atMs });
const claim = (paneId, name, atMs, ttlMs = 10) => ({
  type: "claim",
  ...IN_NO_PROJECT,
  paneId,
  name,
  atMs,
  ttlMs,
});

/** Decides the commands in batches of at most `size`, and applies them. */
function run(commands, { size = 1, ...rows } = {}) {
  const limits = { ...LIMITS, ...rows };
  const board = new Board(limits);
  const decisions = [];
  while (decisions.length < commands.length) {
    const plan = new Plan(board, limits);
    const batch = [];
    for (const command of commands.slice(decisions.length, decisions.length + size)) {
      const decision = plan.decide(command);
      if (!decision) break;
      batch.push(decision);
    }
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
  expect(decisions[2].overlap.claim).toMatchObject({ paneId: "w1", claimedMs: 0, expiresMs: 19 });
  expect([...board.claims.values()]).toMatchObject([{ name: "b" }]);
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
      kind: fc.constantFrom("", "blocked", "task-done", "question"),
      answers: fc.constantFrom(false, false, true),
      threadId: fc.constantFrom("", "w1/t", "w2/t"),
      toPaneId: fc.constantFrom("", "", ...PANES),
      toPersona: persona,
    }),
    fc.record({
      type: fc.constant("status"),
      paneId,
      persona,
      state: fc.constantFrom("idle", "left", "blocked"),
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

const STATE_BY_KIND = { blocked: "blocked", "task-done": "done" };

/** The rules, one step at a time and with nothing stored. The clock is the number of the step. */
function reference(history) {
  const [agents, claims, posts] = [new Map(), new Map(), []];
  let questions = [];
  const isSame = (a, b) => a.toLowerCase() === b.toLowerCase();
  const isNamed = (one, paneId, persona) =>
    one.toPaneId ? one.toPaneId === paneId : isSame(one.toPersona, persona);
  const enter = (agent, state) => {
    agent.state = state;
    const isClosed = ({ kind }) => state === "left" || (kind === "blocked" && state !== "blocked");
    questions = questions.filter((one) => one.paneId !== agent.paneId || !isClosed(one));
    for (const claim of claims.values())
      if (state === "left" && claim.paneId === agent.paneId) claim.expiresMs = 0;
  };
  for (const [atMs, step] of history.entries()) {
    const { type, paneId, name, persona } = step;
    if (name) {
      const held = claims.get(name);
      if (held?.expiresMs > atMs && held.paneId !== paneId) continue;
      claims.set(name, { name, paneId, expiresMs: type === "claim" ? atMs + step.ttlMs : 0 });
      if (type === "claim" && ["done", "left"].includes(agents.get(paneId)?.state))
        enter(agents.get(paneId), "working");
      continue;
    }
    if (!agents.has(paneId))
      agents.set(paneId, { paneId, persona: `pane-${paneId}`, state: "idle", readOrdinal: 0 });
    const agent = agents.get(paneId);
    if (type === "post") {
      const isAddressee = (one) =>
        one.paneId !== paneId &&
        [persona || agent.persona, agent.persona].some((name) => isNamed(one, paneId, name));
      const isAnswered = (one) =>
        step.threadId !== "" && one.threadId === step.threadId && (step.answers || isAddressee(one));
      questions = questions.filter((one) => !isAnswered(one));
      posts.push({ ...step, ordinal: posts.length + 1 });
      if (["question", "blocked"].includes(step.kind)) questions.push(posts.at(-1));
    }
    if (persona && persona !== agent.persona) {
      const bearers = [...agents.values()].filter(
        (other) => type === "status" && isSame(other.persona, persona),
      );
      agent.personaAfter = Math.max(0, ...bearers.map(({ readOrdinal }) => readOrdinal));
      agent.persona = persona;
    }
    if (type === "read") agent.readOrdinal = Math.max(agent.readOrdinal, step.ordinal);
    else enter(agent, step.state ?? STATE_BY_KIND[step.kind] ?? "working");
  }

  const withInbox = ({ personaAfter = 0, ...agent }) => {
    const { paneId, persona, readOrdinal } = agent;
    const isFor = (one, place) => {
      const earlier = posts
        .slice(0, place)
        .filter(({ threadId }) => threadId !== "" && threadId === one.threadId);
      const isRoot =
        one.threadId === `${one.paneId}/t` && !earlier.some((other) => other.paneId === one.paneId);
      const follows = one.threadId === `${paneId}/t` || earlier.some((other) => other.paneId === paneId);
      const isAddressed = isNamed(one, paneId, persona) && (one.toPaneId !== "" || place >= personaAfter);
      return one.paneId !== paneId && place >= readOrdinal && (isAddressed || (follows && !isRoot));
    };
    const inbox = posts.filter(isFor).map(({ ordinal }) => ordinal);
    return { ...agent, inbox, unread: inbox.length };
  };
  return {
    agents: PANES.flatMap((paneId) => agents.get(paneId) ?? []).map(withInbox),
    questions: questions.map(({ ordinal }) => ordinal),
    claims: ["a", "b"].map((name) => claims.get(name)).filter((one) => one?.expiresMs > history.length),
  };
}

function shownBy({ agents, posts, claims, questions }, nowMs) {
  const { inboxes } = posts.index;
  return {
    agents: agents.list().map((agent) => {
      const { paneId, persona, state, readOrdinal } = agent;
      const [inbox, unread] = [inboxes.first(agent, readOrdinal, 99), inboxes.count(agent, readOrdinal)];
      return { paneId, persona, state, readOrdinal, inbox, unread };
    }),
    questions: questions.open().map(({ ordinal }) => ordinal),
    claims: [...claims.values()]
      .filter(({ expiresMs }) => nowMs < expiresMs)
      .map(({ name, paneId, expiresMs }) => ({ name, paneId, expiresMs }))
      .sort((a, b) => a.name.localeCompare(b.name)),
  };
}

/** As a record gives it back: the last entry of each agent and claim, and then the posts. */
function restored(changes) {
  const keyOf = ({ effect }) => effect.agent?.paneId ?? effect.claim?.key ?? effect.key;
  const standing = new Map(changes.filter(keyOf).map((change) => [keyOf(change), change]));
  const board = new Board(LIMITS);
  for (const change of [...standing.values(), ...changes.filter((one) => !keyOf(one))]) board.restore(change);
  return board;
}

test("states, inboxes, questions and claims follow the rules in batches of any size, and after a restore", () => {
  const property = fc.property(steps, fc.integer({ min: 1, max: 9 }), (drawn, size) => {
    let head = 0;
    const history = drawn.filter(({ type, ordinal = 0 }) => {
      if (type === "post") head++;
      return ordinal <= head;
    });
    const commands = history.map((step, atMs) =>
      step.type === "post" ? post(step, atMs) : { ...IN_NO_PROJECT, ...step, atMs },
    );
    const { board, decisions } = run(commands, { size });
    const expected = reference(history);

    expect(shownBy(board, history.length)).toEqual(expected);
    expect(shownBy(restored(decisions.flatMap(({ changes }) => changes)), history.length)).toEqual(expected);
  });
  fc.assert(property, { seed: 12, numRuns: 300 });
});
