import fc from "fast-check";
import { expect } from "vitest";
import { openSessionsOn } from "../../../../test/board/in-process.js";
import { range } from "../../../../test/support/range.js";
import { test } from "../../../../test/support/test.js";
import { threadsByActivity, wholeThread } from "../model/posts/listing.js";
import { INDEX_PART_POSTS as PART } from "../record/keys.js";
import { postCommand, registerCommand } from "./commands.js";
import { Sessions } from "./sessions.js";

const VIEW = 100;
const PANES = range(1, 6).map((n) => `w${n}`);
const THREADS = range(1, 300).map((n) => `w${1 + (n % 6)}/${n}`);
const blank = {
  paneId: "w1",
  persona: "",
  kind: "",
  text: "hello",
  threadId: "",
  ts: 0n,
  toPaneId: "",
  toPersona: "",
};

/** A board on the embedded store that counts the posts which its loads read, and whose entries can be tampered with. */
async function openBoard(scope, rows = {}) {
  const board = { postsRead: 0, tamper: (entries) => entries };
  const watched = (record) => {
    const [restore, entriesAt] = [record.restore.bind(record), record.entriesAt.bind(record)];
    record.entriesAt = async (keys) => board.tamper(await entriesAt(keys));
    record.restore = async () => {
      const snapshot = await restore();
      async function* postsAfter(ordinal) {
        for await (const entries of snapshot.postsAfter(ordinal)) {
          board.postsRead += entries.length;
          yield board.tamper(entries);
        }
      }
      return { ...snapshot, standing: board.tamper(snapshot.standing), postsAfter };
    };
    return record;
  };
  const { context } = await openSessionsOn(
    scope,
    { max_posts: VIEW, watch_buffer_events: VIEW, ...rows },
    // So small that each part takes several entries.
    (store) => ({ ...store, valueBytesMax: 8192, record: (name) => watched(store.record(name)) }),
  );
  const { conf } = context;
  const keyed = (n, fields) => postCommand(conf, { ...blank, idempotencyKey: `${n}`, ...fields });
  /** Reads the session from the store, with nothing that an earlier load had in memory. */
  const load = async (name = "s") => {
    board.postsRead = 0;
    const session = await new Sessions(context).use(name, (loaded) => loaded);
    await session.sync();
    await expect.poll(() => session.isAtRest).toBe(true);
    return session;
  };
  const fill = async (count, name) => {
    const session = await load(name);
    await session.write(range(1, count).map((n) => keyed(n, { toPaneId: "w2" })));
    await expect.poll(() => session.isAtRest).toBe(true);
  };
  return Object.assign(board, { conf, keyed, load, fill, store: context.store });
}

const spoiling = (pattern) => (entries) =>
  entries.map((entry) => (pattern.test(entry.key) ? { ...entry, value: Buffer.from("{junk") } : entry));
const unreadOf = ({ board }, paneId) =>
  board.posts.index.inboxes.count({ paneId, persona: "", personaAfter: 0 }, 0);

function shownBy({ board, storedPosts }) {
  const { posts, agents, roster, questions, head } = board;
  const listed = (thread) =>
    thread && [
      thread.key,
      thread.root?.ordinal,
      thread.replyCount,
      [...thread.replies()].map((one) => one.ordinal),
    ];
  const { inboxes } = posts.index;
  return {
    head,
    storedPosts,
    agents: agents.list(),
    roster: roster.list(),
    questions: questions.open(),
    answeredMs: range(1, head)
      .map((ordinal) => questions.answeredMs(ordinal))
      .join(),
    unread: agents.list().map((agent) => inboxes.count(agent, agent.readOrdinal)),
    inboxes: agents.list().map((agent) => inboxes.first(agent, 0, head).join()),
    threads: THREADS.map((key) => JSON.stringify(listed(wholeThread(posts, key, 0)))),
    active: [head, 500].map((asOf) => JSON.stringify([...threadsByActivity(posts, VIEW, asOf)].map(listed))),
  };
}

test("a session that is loaded from its index again and again shows what one that never was does", async ({
  scope,
}) => {
  const board = await openBoard(scope, { thread_followers_max: 3 });
  const anyStep = fc.record({
    roll: fc.nat(199),
    paneId: fc.constantFrom(...PANES),
    persona: fc.constantFrom("", "lead", "tester"),
    kind: fc.constantFrom("", "", "", "question", "blocked", "task-done"),
    threadId: fc.constantFrom("", ...THREADS),
    toPaneId: fc.constantFrom("", "", ...PANES),
    toPersona: fc.constantFrom("", "", "Lead", "all"),
    answers: fc.boolean(),
  });
  const commandOf = ({ roll, ...fields }, n) => {
    const { paneId, persona } = fields;
    const atMs = Date.now();
    // The last two panes have no entries of their own, and the very last soon falls silent.
    if (paneId === "w6" && n > 500) return board.keyed(n);
    if (roll > 3 || paneId > "w4") return board.keyed(n, fields);
    if (roll === 0) return registerCommand(board.conf, { paneId, persona, ts: 0n });
    if (roll === 1) return { type: "read", paneId, ordinal: n >> 1, atMs };
    return { type: "status", paneId, persona, state: roll === 2 ? "idle" : "left", note: "", atMs };
  };
  const commands = fc.sample(anyStep, { seed: 8, numRuns: 10_000, unbiased: true }).map(commandOf);
  const steady = await board.load("steady");
  let restarted = await board.load("restarted");

  for (const [from, to] of [
    [0, 4400],
    [4400, 8000],
    [8000, 8700],
    [8700, 10_000],
  ]) {
    for (const session of [steady, restarted]) await session.write(commands.slice(from, to));
    await expect.poll(() => restarted.isAtRest).toBe(true);
    restarted = await board.load("restarted");

    expect(board.postsRead).toBeLessThan(restarted.storedPosts - PART / 2);
    expect(shownBy(restarted)).toEqual(shownBy(steady));
  }
  const retries = commands.filter(({ type }) => type === "post");
  expect((await restarted.write(retries)).map(({ verdict, post }) => `${verdict} ${post.ordinal}`)).toEqual(
    retries.map((_, place) => `duplicate ${place + 1}`),
  );
});

test("a load reads the view and less than one part, however many posts are stored", async ({ scope }) => {
  const board = await openBoard(scope);
  await board.fill(5 * PART);

  const session = await board.load();

  expect(board.postsRead).toBeLessThan(VIEW + PART);
  expect([session.storedPosts, session.restored.posts, unreadOf(session, "w2")]).toEqual([
    5 * PART,
    VIEW,
    5 * PART,
  ]);
});

test.for([
  ["is missing", (entries) => entries.filter(({ key }) => !key.startsWith("index."))],
  ["has a damaged part", spoiling(/^index\.0+1-/)],
  ["has a damaged summary", spoiling(/^index\.summary/)],
  [
    "has a changed letter",
    (entries) =>
      entries.map(({ key, value }) => ({
        key,
        value: Buffer.from(
          `${value}`.replace(/(?<="data":".{99})./, (letter) => (letter === "A" ? "B" : "A")),
        ),
      })),
  ],
])("an index that %s is built again from the posts, by a mere read", async ([, tamper], { scope }) => {
  const board = await openBoard(scope);
  await board.fill(9000);

  board.tamper = tamper;
  const slow = await board.load();
  expect([board.postsRead, slow.restored.damaged.size]).toEqual([9000, 0]);
  board.tamper = (entries) => entries;
  const quick = await board.load();

  expect(board.postsRead).toBe(VIEW);
  expect(shownBy(quick)).toEqual(shownBy(slow));
});

test("an old post that is damaged is counted and left out, from the first read that meets it", async ({
  scope,
}) => {
  const board = await openBoard(scope);
  await board.fill(5000);
  board.tamper = spoiling(/^post\.0+7$/);
  const countsOf = (session) => [session.restored.damaged.size, session.storedPosts, unreadOf(session, "w2")];

  const session = await board.load();
  for await (const posts of session.posts.at([7, 8])) expect(posts).toMatchObject([{ ordinal: 8 }]);
  await session.sync();

  expect(countsOf(session)).toEqual([1, 4999, 4999]);
  expect(countsOf(await board.load())).toEqual([1, 4999, 4999]);
  expect(board.postsRead).toBe(VIEW);
});

test("a full record drops the parts of its index with their posts, and still loads from it", async ({
  scope,
}) => {
  const board = await openBoard(scope, { retention_bytes_max: 2_500_000 });
  await board.fill(5 * PART);

  const session = await board.load();
  const { floor } = session.board.posts.index;
  const { standing } = await board.store.record("s").restore();

  expect([floor > 2 * PART, board.postsRead < VIEW + PART]).toEqual([true, true]);
  expect([session.storedPosts, unreadOf(session, "w2")]).toEqual([
    5 * PART + 1 - floor,
    5 * PART + 1 - floor,
  ]);
  expect(standing.filter(({ key }) => /^index\.0+1-/.test(key))).toEqual([]);
  expect(await session.write([board.keyed(floor), board.keyed(floor - 1)])).toMatchObject([
    { verdict: "duplicate", post: { ordinal: floor } },
    { verdict: "accepted" },
  ]);
});

test("a read does not push posts out of a full record to make room for an index", async ({ scope }) => {
  const board = await openBoard(scope, { retention_bytes_max: 2_000_000 });
  await board.fill(3 * PART);
  board.tamper = spoiling(/^index\./);
  const revisionNow = async () => (await board.store.record("s").restore()).revision;
  const before = await revisionNow();

  const session = await board.load();
  expect(await revisionNow()).toBe(before);
  await session.write([board.keyed(0)]);
  await expect.poll(() => session.isAtRest).toBe(true);
  board.tamper = (entries) => entries;
  await board.load();

  expect(board.postsRead).toBe(VIEW);
});
