import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { expect } from "vitest";
import { NatsServer, startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { DURABLE_PART, ordinalsOf, publish, startBoard, startBoardOn, textsOf } from "./support.js";

async function startBehindProxy(scope, rows = {}) {
  const nats = await startNats(scope, { sync: false });
  const proxy = await startProxy(scope, nats.port);
  return {
    nats,
    proxy,
    ...(await startBoard(scope, { store: "jetstream", nats_url: proxy.address, ...rows })),
  };
}

test("on a full disk posts are shown and not durable, and are stored when there is space", async ({
  scope,
}) => {
  const wrapper = ["prlimit", "--fsize=400000:unlimited"];
  const board = await startBoard(scope, { unsaved_bytes_max: 100_000 }, { wrapper });
  const post = (n) => board.post({ text: "x".repeat(60_000), ts: BigInt(n) });
  let last = 1;
  while ((await post(last)).durable) last++;

  expect(await post(last)).toEqual({ accepted: false, ordinal: last, durable: false });
  expect(await post(++last)).toEqual({ accepted: true, ordinal: last, durable: false });
  await expect(post(last + 1)).rejects.toMatchObject({ metadata: { row: "unsaved_bytes_max" } });
  expect(await board.stats()).toMatchObject({ posts: last, writeErrors: 3, durable: false });
  expect(await board.service.metric("postroom_board_write_errors_total")).toBe(3);
  expect(ordinalsOf(await board.posts())).toEqual(range(1, last));
  expect([await board.client.health(), await board.client.health(DURABLE_PART)]).toEqual([
    "NOT_SERVING",
    "NOT_SERVING",
  ]);

  execFileSync("prlimit", [`--pid=${board.service.child.process.pid}`, "--fsize=unlimited"]);
  expect(await post(last)).toEqual({ accepted: false, ordinal: last, durable: true });
  await board.healthIs("SERVING");
  await board.service.restart();
  expect(ordinalsOf(await board.posts())).toEqual(range(1, last));
});

test("a board starts on an empty bucket that was made by hand", async ({ scope }) => {
  const nats = await startNats(scope, { sync: false });
  const bucket = await (await nats.connect()).jetstream().views.kv("postroom-board-default");
  const board = await startBoard(scope, { store: "jetstream", nats_url: nats.url });

  expect(await board.threads()).toEqual([]);
  expect(await board.post({ text: "first" })).toEqual({ accepted: true, ordinal: 1, durable: true });
  expect((await bucket.get("post.00000000000000000001")).json().post.text).toBe("first");
});

test("a restore that is cut short shows nothing as if whole, and ends with all of it", async ({ scope }) => {
  const board = await startBehindProxy(scope);
  await board.postMany(range(1, 600), { kind: "k".repeat(500) });
  await board.service.restart();
  board.proxy.cutAfter(200_000);

  await expect(board.threads()).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  const watcher = board.watch({ afterOrdinal: 0n });
  expect(await board.post({ text: "meanwhile" })).toMatchObject({ accepted: true, durable: false });
  expect(await board.client.listThreads()).toMatchObject({
    incomplete: true,
    threads: [{ root: { text: "meanwhile" } }],
  });
  board.proxy.mend();
  await watcher.reaches(601);

  expect(ordinalsOf(watcher.posts())).toEqual(range(1, 601));
  expect((await board.threads()).at(-1).root).toMatchObject({ text: "meanwhile", ordinal: 601 });
  expect(await board.stats()).toMatchObject({ posts: 601, restoredPosts: 600 });
});

test("a board whose record goes during the restore becomes ready, and repeats no ordinal", async ({
  scope,
}) => {
  const board = await startBehindProxy(scope);
  await board.postMany(range(1, 600), { kind: "k".repeat(500) });
  await board.service.restart("SIGTERM");
  board.proxy.cutAfter(200_000);
  await expect(board.threads()).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });

  const { streams } = await (await board.nats.connect()).jetstreamManager();
  await streams.purge("KV_postroom-board-default");
  board.proxy.mend();
  await board.healthIs("SERVING");

  expect(await board.post({})).toEqual({ accepted: true, ordinal: 601, durable: true });
});

test("a write whose answer was lost is not stored twice", async ({ scope }) => {
  const board = await startBehindProxy(scope, { nats_probe_ms: 60_000 });
  await board.post({ text: "first" });
  const { streams } = await (await board.nats.connect()).jetstreamManager();
  board.proxy.cutAfter(0);

  expect(await board.post({ text: "unsure" })).toEqual({ accepted: true, ordinal: 2, durable: false });
  board.proxy.mend();
  await expect.poll(async () => (await board.stats()).durable).toBe(true);

  expect(textsOf(await board.posts())).toEqual(["first", "unsure"]);
  expect((await streams.info("KV_postroom-board-default")).state.last_seq).toBe(2);
});

test("the board outlasts a broker that is away for many reconnects, and delivers each post once", async ({
  scope,
}) => {
  const board = await startBehindProxy(scope, { nats_retry_ms: 10 });
  const agent = await board.nats.connect();
  const watcher = board.watch();
  await board.post({ text: "before" });
  await watcher.reaches(1);

  board.proxy.cut();
  await board.healthIs("NOT_SERVING");
  expect(await board.post({ text: "live-only" })).toEqual({ accepted: true, ordinal: 2, durable: false });
  publish(agent, "post", { text: "captured" });
  await watcher.reaches(2);
  expect(watcher.frames.at(-1).durableOrdinal).toBe(1);
  await expect.poll(() => board.proxy.turnedAway).toBeGreaterThan(12);
  board.proxy.mend();
  await watcher.reaches(3);
  await board.healthIs("SERVING");

  expect([textsOf(watcher.posts()), watcher.gaps()]).toEqual([["before", "live-only", "captured"], []]);
  await board.service.restart();
  expect(await board.posts()).toEqual(watcher.posts());
});

test("a board that starts before its broker serves live-only, and then stores it all", async ({ scope }) => {
  const nats = await NatsServer.create(scope, { sync: false });
  const board = await startBoard(scope, { store: "jetstream", nats_url: nats.url });
  const watcher = board.watch();
  expect(await board.client.health()).toBe("NOT_SERVING");
  expect(await board.post({ text: "early" })).toEqual({ accepted: true, ordinal: 1, durable: false });
  await watcher.reaches(1);

  await nats.start();
  await board.healthIs("SERVING");
  await watcher.caughtUp();
  await board.service.restart();

  expect([await board.posts(), []]).toEqual([watcher.posts(), watcher.gaps()]);
});

test("a running board goes on counting when its broker comes back with nothing", async ({ scope }) => {
  const board = await startBoardOn(scope, "jetstream");
  await board.postMany(range(1, 3));

  await board.nats.kill();
  await board.healthIs("NOT_SERVING");
  rmSync(board.nats.storeDir, { recursive: true });
  await board.nats.start();
  await board.healthIs("SERVING");
  await board.post({ text: "after" });

  await expect.poll(async () => (await board.stats()).durable).toBe(true);
  expect(await board.posts()).toMatchObject([{ text: "after", ordinal: 4 }]);
});

test("a bucket that takes no writes leaves the board serving its other sessions", async ({ scope }) => {
  const board = await startBoardOn(scope, "jetstream");
  await board.post({ text: "first" }, "broken");
  const { streams } = await (await board.nats.connect()).jetstreamManager();
  await streams.update("KV_postroom-board-broken", { max_msg_size: 1 });

  expect(await board.post({ text: "second" }, "broken")).toMatchObject({ durable: false });

  expect(await board.post({ text: "elsewhere" })).toMatchObject({ durable: true });
  expect([await board.client.health(), await board.client.health(DURABLE_PART)]).toEqual([
    "SERVING",
    "NOT_SERVING",
  ]);
});
