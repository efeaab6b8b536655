import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import {
  DURABLE_STORES,
  ordinalsOf,
  publish,
  startBoard,
  startBoardOn,
  textsOf,
  watching,
} from "./support.js";

test("a watcher gets the roster, the held posts, caught_up, and then changes as they come", async ({
  scope,
}) => {
  const board = await startBoard(scope, { max_posts: 2 });
  await board.postMany(range(1, 3));
  const watcher = board.watch();
  await watcher.caughtUp();

  await board.post({ paneId: "w2", threadId: "w1/t" });
  await watcher.reaches(4);
  await board.client.register({ paneId: "w1" });
  await board.post({ threadId: "w1/t" });
  await watcher.reaches(5);

  expect(watcher.frames).toMatchObject([
    { rosterChanged: true, roster: [] },
    { posts: [{ ordinal: 2, threadKey: "", root: true }, { ordinal: 3 }] },
    { caughtUp: true },
    { posts: [{ ordinal: 4, threadKey: "w1/t", root: false }], durableOrdinal: 4 },
    { rosterChanged: true, roster: [{ paneId: "w1", persona: "pane-w1" }] },
    { posts: [{ ordinal: 5, threadKey: "w1/t", root: true }] },
  ]);
});

test("a watcher resumes with evicted posts too, filtered, and is refused past the end", async ({ scope }) => {
  const board = await startBoard(scope, { max_posts: 2 });
  await board.postMany(range(1, 12));

  const watcher = board.watch({ afterOrdinal: 1n, filter: { text: "P1" } });
  await watcher.caughtUp();
  await board.postMany([2, 13]);
  await watcher.reaches(14);

  expect([textsOf(watcher.posts()), watcher.gaps()]).toEqual([["p10", "p11", "p12", "p13"], []]);
  expect(await board.watch({ afterOrdinal: 15n }).ended).toMatchObject({
    reason: "SEQ_OUT_OF_RANGE",
    metadata: { head: "14" },
  });
});

/** Has a watcher stop reading while 5,000 posts arrive. */
async function stallThroughBurst(scope, store, rows = {}) {
  const nats = await startNats(scope, { sync: false });
  const board = await startBoard(scope, { store, nats_url: nats.url, watch_buffer_events: 64, ...rows });
  const stream = board.client.watch();
  const stalled = watching(stream);
  await stalled.caughtUp();
  stream.pause();
  const agent = await nats.connect();
  for (const n of range(1, 5000)) publish(agent, "post", { pane_id: "w1", text: "x".repeat(500), ts: n });
  await expect.poll(() => board.service.metric("postroom_board_posts_total")).toBe(5000);
  return { board, stalled, resume: () => stream.resume() };
}

test.for(DURABLE_STORES)(
  "a stalled watcher counts as dropped, and is refilled from the %s record",
  async (store, { scope }) => {
    const { board, stalled, resume } = await stallThroughBurst(scope, store);
    const { dropped, durable } = await board.stats();
    expect([dropped > 1000, durable]).toEqual([true, true]);
    expect(await board.service.metric("postroom_board_dropped_total")).toBe(dropped);

    resume();
    await stalled.reaches(5000);

    expect([ordinalsOf(stalled.posts()), stalled.gaps()]).toEqual([range(1, 5000), []]);
  },
);

test("with no record, a stalled watcher is told exactly which posts it missed", async ({ scope }) => {
  const { stalled, resume } = await stallThroughBurst(scope, "none", { max_posts: 100 });

  resume();
  await stalled.reaches(5000);

  const accounted = [
    ...ordinalsOf(stalled.posts()),
    ...stalled.gaps().flatMap(([from, to]) => range(from, to)),
  ];
  expect(stalled.gaps().at(-1)[1]).toBe(4900);
  expect(accounted.sort((a, b) => a - b)).toEqual(range(1, 5000));
});

test("cancelled watches leave nothing behind, and an open one does not hold up SIGTERM", async ({
  scope,
}) => {
  const board = await startBoardOn(scope, "jetstream");
  const watchers = range(1, 50).map((n) => board.watch({ session: `s${n}` }));
  await Promise.all(watchers.map((watcher) => watcher.caughtUp()));

  for (const watcher of watchers.slice(1)) watcher.cancel();

  await expect.poll(() => board.service.metric("postroom_board_sessions_loaded")).toBe(1);
  expect(await board.service.child.kill("SIGTERM")).toBe(0);
});
