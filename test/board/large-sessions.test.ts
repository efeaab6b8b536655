import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { spoilPost } from "./spoil.js";
import { DURABLE_STORES, ordinalsOf, startBoard, startBoardOn } from "./support.js";

const POSTS = 4400;
const ROWS = { max_posts: 50, watch_buffer_events: 200 };

/** The first post is a question, in a thread in which only the second replies. */
function send({ client }, n) {
  const first = [
    { paneId: "asker", threadId: "asker/old", kind: "question", toPaneId: "lead" },
    { paneId: "follower", threadId: "asker/old" },
  ];
  const post = first[n - 1] ?? { paneId: `w${n % 5}`, toPaneId: n % 10 ? "" : "lead" };
  return client.post({ idempotencyKey: `${n}`, post: { ...post, text: `p${n}` } });
}

/** The replicas race only for the last posts, among which the index is first stored. */
async function fill(...replicas) {
  for (const n of [1, 2]) await send(replicas[0], n);
  for (let from = 3; from <= POSTS; from += 200) {
    const numbers = range(from, Math.min(from + 199, POSTS));
    await Promise.all(numbers.map((n) => send(replicas[n < 4000 ? 0 : n % replicas.length], n)));
  }
}

const readsOf = async ({ client, threads, stats }) => ({
  inbox: await client.getInbox({ paneId: "lead", limit: 5 }),
  agents: (await client.listAgents({})).agents,
  questions: (await client.listQuestions({})).questions,
  old: await client.getThread({ key: "asker/old" }),
  active: await threads({ byActivity: true }),
  stored: (await stats()).storedPosts,
});

test.for(DURABLE_STORES)(
  "a large session on %s keeps its oldest posts' effects through a kill",
  async (store, { scope }) => {
    const board = await startBoardOn(scope, store, ROWS);
    await fill(board);
    const before = await readsOf(board);

    await board.service.restart();

    expect(await send(board, 1)).toEqual({ accepted: false, ordinal: 1, durable: true });
    expect(await readsOf(board)).toEqual(before);
    expect([before.inbox.unread, before.stored, ordinalsOf(before.questions)]).toEqual([441, POSTS, [1]]);
    await board.post({ threadId: "asker/old" });
    expect(ordinalsOf((await board.client.getInbox({ paneId: "follower" })).posts)).toEqual([POSTS + 1]);

    await board.service.child.kill("SIGTERM");
    await spoilPost(board, 5);
    await board.service.start();

    expect(await board.posts()).toHaveLength(POSTS);
    expect(await board.stats()).toMatchObject({ restoreSkipped: 1, storedPosts: POSTS });
  },
);

test("a replica loads from the index that racing rivals stored, and stores it again if it is lost", async ({
  scope,
}) => {
  const first = await startBoardOn(scope, "jetstream", ROWS);
  const another = () => startBoard(scope, { ...ROWS, store: "jetstream", nats_url: first.nats.url });
  const second = await another();
  await fill(first, second);
  const expected = await readsOf(first);
  expect(await second.stats()).toMatchObject({ restoreSkipped: 0, storedPosts: POSTS });
  const watcher = await first.nats.connect();
  const deliveries = watcher.subscribe("_INBOX.>");
  await watcher.flush();

  const late = await another();
  expect(await readsOf(late)).toEqual(expected);
  await watcher.flush();

  expect(deliveries.getReceived()).toBeGreaterThan(ROWS.watch_buffer_events);
  expect(deliveries.getReceived()).toBeLessThan(POSTS / 4);

  const { streams } = await watcher.jetstreamManager();
  const [stream, subjects] = ["KV_postroom-board-default", "$KV.postroom-board-default.index."];
  await streams.purge(stream, { filter: `${subjects}*` });
  await late.service.restart();

  expect(await readsOf(late)).toEqual(expected);
  await expect.poll(() => streams.getMessage(stream, { last_by_subj: `${subjects}summary-0` })).toBeTruthy();
});
