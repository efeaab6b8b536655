import { BoardService } from "@postroom/contracts/board";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { all, boardClient, follow, proxyTo } from "./support.js";

async function startBoard(scope, rows = {}) {
  const server = await startService(scope, "board", rows);
  return { server, board: boardClient(scope, { address: server.address }) };
}

const texts = (events) => events.filter(({ type }) => type === "post").map(({ post }) => post.text);

test("threads, posts and the roster come back whole, across pages", async ({ scope }) => {
  const { server, board } = await startBoard(scope, { page_size_default: 2, page_size_max: 2 });
  for (const paneId of ["p1", "gone"]) await board.register({ paneId, persona: "architect" });
  const { threadId } = await board.startThread({ paneId: "p1", text: "root" });
  await Promise.all(range(1, 5).map(() => board.reply({ paneId: "p2", threadId, text: "the same words" })));
  await stockClient(scope, BoardService, server.address).post({ post: { text: "far", ts: 2n ** 63n - 1n } });
  await board.post({ paneId: "p3", kind: "note", text: "alone" });

  expect((await all(board.listThreads())).map(({ root }) => root.text)).toEqual(["root", "far", "alone"]);
  expect((await board.getThread({ key: threadId })).replies.map(({ ordinal }) => ordinal)).toEqual([
    2, 3, 4, 5, 6,
  ]);
  expect((await all(board.listPosts({ afterOrdinal: 4, limit: 3 }))).map(({ ordinal }) => ordinal)).toEqual([
    5, 6, 7,
  ]);
  expect(await all(board.listPosts({ filter: { kind: "note" } }))).toMatchObject([{ text: "alone" }]);
  expect(await board.retainRoster({ livePaneIds: ["p1"] })).toMatchObject({ removed: 1 });
  expect(await board.getRoster()).toMatchObject([{ paneId: "p1", persona: "architect" }]);
  expect(await board.getStats()).toMatchObject({ posts: 8, duplicates: 0, versionCounts: { 1: 8 } });
  await expect(board.reply({ paneId: "p2", text: "lost" })).rejects.toThrow(/threadId must name/);
});

test("a post whose answer is lost is stored once", async ({ scope }) => {
  const { server } = await startBoard(scope);
  const proxy = await proxyTo(scope, server);
  const board = boardClient(scope, { address: proxy.address, onRetry: () => proxy.mend() });
  await board.getStats();

  proxy.cutAfter(0);
  await board.post({ paneId: "p", text: "once" });

  expect(await board.getStats()).toMatchObject({ posts: 1, duplicates: 1 });
});

test("a post with its caller's ts is stored once, if sent again or retried after it has left the view", async ({
  scope,
}) => {
  const { server, board: direct } = await startBoard(scope, { max_posts: 2 });
  const proxy = await proxyTo(scope, server);
  const board = boardClient(scope, { address: proxy.address });
  const post = { paneId: "p", text: "once", ts: 7 };
  await board.post(post);
  expect(await board.post(post)).toMatchObject({ accepted: false, ordinal: 1 });
  expect(await board.post({ ...post, idempotencyKey: "mine" })).toMatchObject({ accepted: true, ordinal: 2 });

  proxy.cutAfter(0);
  const retried = board.post({ ...post, ts: 8 });
  await expect.poll(async () => (await direct.getStats()).storedPosts).toBe(3);
  for (const n of range(1, 4)) await direct.post({ paneId: "q", text: `${n}` });
  proxy.mend();

  expect(await retried).toMatchObject({ accepted: false, ordinal: 3 });
});

test("a thread that is started again with its key is the same thread", async ({ scope }) => {
  const { server } = await startBoard(scope);
  const board = boardClient(scope, { address: server.address });
  const start = () => board.startThread({ paneId: "p", text: "plan", idempotencyKey: "k" });

  const first = await start();

  expect(await start()).toEqual({ ...first, accepted: false });
  expect(await board.getThreadRoot({ key: first.threadId })).toMatchObject({ ordinal: 1 });
});

test.for(["embedded", "none"])(
  "a watch on the store %s resumes after a break and a restart, with no repeat",
  async (store, { scope }) => {
    const { server, board } = await startBoard(scope, { store });
    const proxy = await proxyTo(scope, server);
    const watcher = boardClient(scope, { address: proxy.address });
    const post = (text) => board.post({ paneId: "p", text });
    await post("held");
    const { seen, ended } = follow(watcher.watch());
    await expect.poll(() => seen.at(-1)?.type).toBe("caught_up");

    proxy.cut();
    await post("missed");
    proxy.mend();
    await expect.poll(() => texts(seen)).toContain("missed");
    await server.restart();
    await post("after the restart");
    await expect.poll(() => texts(seen)).toContain("after the restart");
    await watcher.close();

    expect(await ended).toBeUndefined();
    expect(texts(seen)).toEqual(["held", "missed", "after the restart"]);
    expect(seen.filter(({ type }) => type === "caught_up" || type === "gap")).toHaveLength(1);
  },
);

test("a release that lost its answer succeeds, though another pane has claimed the name since", async ({
  scope,
}) => {
  const { server, board: other } = await startBoard(scope);
  const proxy = await proxyTo(scope, server);
  const board = boardClient(scope, { address: proxy.address });
  const own = { paneId: "w1", name: "task" };
  await board.claim(own);
  proxy.holdAnswers();
  const releasing = board.release(own);
  await expect.poll(() => all(other.listClaims())).toEqual([]);
  await other.claim({ paneId: "w2", name: "task" });

  proxy.cut().mend();

  expect(await releasing).toEqual({ released: true });
  await expect(board.release(own)).rejects.toMatchObject({ reason: "CLAIM_HELD" });
});
