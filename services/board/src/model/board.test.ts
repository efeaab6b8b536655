import fc from "fast-check";
import { expect, test } from "vitest";
import { BLANK_POST } from "../../../../test/board/blank-post.js";
import { Board } from "./board.js";
import { Plan } from "./plan.js";
import { draftOf, personaOf } from "./post.js";

const PANES = ["w1", "w10", "w1/a", ""];
const boardOf = (limits) =>
  new Board({
    versions_max: 4,
    agents_max: 8,
    thread_followers_max: 8,
    watch_buffer_events: 1,
    store: "embedded",
    ...limits,
  });
const post = (fields) => ({ type: "post", draft: draftOf({ ...BLANK_POST, ...fields }, 0) });
const register = (paneId, persona = "") => ({
  type: "register",
  pane: { paneId, persona, ts: 0n, lastSeenMs: 0 },
});

/** Runs commands as the service does, in batches of at most `size`. */
function run(board, commands, size = commands.length, rosterMax = 100) {
  const decisions = [];
  while (decisions.length < commands.length) {
    const plan = new Plan(board, {
      roster_max: rosterMax,
      agents_max: 8,
      claims_max: 8,
      retention_bytes_max: 1024,
    });
    const batch = [];
    for (const command of commands.slice(decisions.length, decisions.length + size)) {
      const decision = plan.decide(command);
      if (!decision) break;
      batch.push(decision);
    }
    for (const change of batch.flatMap(({ changes }) => changes)) board.apply(change);
    decisions.push(...batch);
  }
  return decisions;
}

/** The rules, worked out from scratch after every command. */
class Reference {
  all = [];
  held = [];
  swept = new Set();
  roster = new Map();
  accepted = 0;

  constructor(maxPosts) {
    this.maxPosts = maxPosts;
  }

  threads() {
    const groups = new Map();
    for (const one of this.held)
      groups.set(one.threadId || one, [...(groups.get(one.threadId || one) ?? []), one]);
    const minted = ({ paneId, threadId }) =>
      !threadId || (paneId && new RegExp(`^${paneId}/.`).test(threadId));
    return [...groups.values()]
      .map((posts) => ({ root: posts.find(minted), posts }))
      .sort((a, b) => (a.root ?? a.posts[0]).ordinal - (b.root ?? b.posts[0]).ordinal);
  }

  step({ type, draft, pane, livePaneIds }) {
    if (type === "register") this.roster.set(pane.paneId, pane.persona);
    if (type === "retain" && livePaneIds.size > 0) {
      this.roster = new Map([...this.roster].filter(([paneId]) => livePaneIds.has(paneId)));
    }
    if (type !== "post") return ["accepted", undefined];
    const same = (one) =>
      ["paneId", "ts", "threadId", "kind", "text", "toPaneId"].every((field) => one[field] === draft[field]);
    const counts = (one) =>
      this.held.includes(one) || this.swept.has(one) || this.accepted - one.ordinal < this.maxPosts / 2;
    const original = draft.ts === 0n ? undefined : this.all.filter(same).find(counts);
    if (original) return ["duplicate", original.ordinal];
    const added = { ...draft, ordinal: ++this.accepted };
    this.all.push(added);
    this.held.push(added);
    while (this.held.length > this.maxPosts) {
      const [oldest] = this.threads();
      if (oldest.posts.includes(added)) for (const one of oldest.posts) this.swept.add(one);
      this.held = this.held.filter((one) => !oldest.posts.includes(one));
    }
    return ["accepted", this.accepted];
  }
}

const paneId = fc.constantFrom(...PANES);
const anyPost = fc.record({
  paneId,
  threadId: fc.constantFrom("", "w1/a", "w1/a/b", "w10/a", "w1/", "/a", "other"),
  ts: fc.constantFrom(0n, 1n),
  text: fc.constantFrom("a", "b"),
  toPaneId: fc.constantFrom("", "w1"),
});
const anyCommand = fc.oneof(
  { weight: 8, arbitrary: anyPost.map(post) },
  { weight: 2, arbitrary: fc.tuple(paneId, fc.string()).map(([id, persona]) => register(id, persona)) },
  { weight: 1, arbitrary: fc.subarray(PANES).map((ids) => ({ type: "retain", livePaneIds: new Set(ids) })) },
);

test("any commands, in batches of any size, give what the rules give one at a time", () => {
  const sizes = fc.integer({ min: 1, max: 20 });
  const property = fc.property(
    fc.array(anyCommand, { maxLength: 80, size: "max" }),
    sizes,
    sizes,
    (commands, maxPosts, size) => {
      const board = boardOf({ max_posts: maxPosts });
      const reference = new Reference(maxPosts);

      const answers = run(board, commands, size).map(({ verdict, post }) => [verdict, post?.ordinal]);

      expect(answers).toEqual(commands.map((command) => reference.step(command)));
      const expected = reference.threads();
      const ordinals = (root, rest) => [
        root?.ordinal,
        ...rest.filter((one) => one !== root).map((one) => one.ordinal),
      ];
      expect([...board.posts.view.threads()].map(({ root, replies }) => ordinals(root, replies))).toEqual(
        expected.map(({ root, posts }) => ordinals(root, posts)),
      );
      expect(board.posts.view.counts).toMatchObject({
        threads: expected.length,
        provisional: expected.filter(({ root }) => !root).length,
        posts: reference.held.length,
        evicted: reference.accepted - reference.held.length,
      });
      expect(board.roster.list().map(({ paneId, persona }) => [paneId, persona])).toEqual(
        [...reference.roster].sort(([a], [b]) => (a < b ? -1 : 1)),
      );
    },
  );
  fc.assert(property, { seed: 3, numRuns: 400 });
});

test("a walk from a thread that has moved or gone starts at the next one", () => {
  const board = boardOf({ max_posts: 4 });
  run(board, [
    post({}),
    post({}),
    post({ paneId: "w2", threadId: "w1/t" }),
    post({}),
    post({ threadId: "w1/t" }),
  ]);
  const walk = (newestFirst, from) =>
    [...board.posts.view.threads(newestFirst, from)].map(({ position }) => position);

  expect([walk(false, 1), walk(false, 3), walk(true, 3), walk(true, 1)]).toEqual([
    [2, 4, 5],
    [4, 5],
    [2],
    [],
  ]);
});

test("versions past versions_max are counted as unknown, but not each by itself", () => {
  const board = boardOf({ max_posts: 10, versions_max: 2 });
  run(
    board,
    [0, 7, 8, 7, 1].map((v) => post({ v })),
  );

  expect(board.posts.view.counts).toMatchObject({
    unknownVersion: 4,
    versions: new Map([
      [0, 1],
      [7, 2],
      [1, 1],
    ]),
  });
});

test("a full roster takes no new pane, though its own may register again", () => {
  const board = boardOf({ max_posts: 1, versions_max: 1 });
  const verdicts = run(
    board,
    ["a", "b", "a"].map((id) => register(id)),
    3,
    1,
  ).map(({ verdict }) => verdict);

  expect(verdicts).toEqual(["accepted", "roster-full", "accepted"]);
});

test.each([
  ["w1", "Zoë", "Zoë"],
  ["0123456789", "", "pane-01234567"],
  ["😀".repeat(9), "a\u001fb", `pane-${"😀".repeat(8)}`],
  ["", "", "pane-unknown"],
])("pane %j with the persona %j is shown as %j", (id, persona, shown) => {
  expect(personaOf(id, persona)).toBe(shown);
});
