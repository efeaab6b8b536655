import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { spoilPost } from "./spoil.js";
import { DURABLE_STORES, ordinalsOf, outline, startBoardOn, textsOf } from "./support.js";

describe.each(DURABLE_STORES)("the %s record", (store) => {
  test("restores the roster and the newest max_posts after a kill, and keeps the evicted", async ({
    scope,
  }) => {
    const board = await startBoardOn(scope, store, { max_posts: 50 });
    for (const paneId of ["w1", "ghost", "a..b *"]) await board.client.register({ paneId, persona: "old" });
    await board.client.register({ paneId: "w1", persona: "new", ts: 5n });
    expect((await board.client.retainRoster({ livePaneIds: [] })).removed).toBe(0);
    expect(await board.client.retainRoster({ livePaneIds: ["w1", "a..b *"] })).toEqual({
      removed: 1,
      durable: true,
    });
    await board.postMany(range(1, 118));
    await board.post({ paneId: "w2", threadId: "w1/t", text: "reply" });
    await board.post({ threadId: "w1/t", text: "root" });
    const [threads, roster] = [await board.threads(), await board.client.getRoster()];

    await board.service.restart();

    expect(await board.threads()).toEqual(threads);
    expect(outline(threads.at(-1))).toEqual(["root", "reply"]);
    expect(await board.client.getRoster()).toEqual(roster);
    expect(roster.roster).toMatchObject([{ paneId: "a..b *" }, { paneId: "w1", persona: "new", ts: 5 }]);
    expect(await board.stats()).toMatchObject({
      restoredPosts: 50,
      restoredRegistrations: 2,
      restoreSkipped: 0,
    });
    expect(ordinalsOf(await board.posts({ limit: 45 }))).toEqual(range(1, 120));
  });

  test("places a post that arrives during the restore after all that is restored", async ({ scope }) => {
    const board = await startBoardOn(scope, store);
    await board.postMany(range(1, 300));
    await board.service.restart();

    const answers = await board.postMany([300, 301]);

    expect(answers).toMatchObject([
      { accepted: false, ordinal: 300 },
      { accepted: true, ordinal: 301 },
    ]);
    expect((await board.threads()).map(({ root }) => root.text)).toEqual(range(1, 301).map((n) => `p${n}`));
  });

  test("drops its oldest posts when it is full, stores the newest, and keeps the roster", async ({
    scope,
  }) => {
    const board = await startBoardOn(scope, store, { retention_bytes_max: 16_384 });
    for (const paneId of ["quiet", "w1"]) await board.client.register({ paneId });

    const answers = await board.postMany(range(1, 300));
    await board.service.restart();
    const kept = ordinalsOf(await board.posts());
    const watcher = board.watch({ afterOrdinal: 3n });
    await watcher.caughtUp();

    expect(answers.every(({ durable }) => durable)).toBe(true);
    expect(kept[0]).toBeGreaterThan(200);
    expect(kept).toEqual(range(kept[0], 300));
    expect(await board.panes()).toEqual(["quiet", "w1"]);
    expect(watcher.gaps()).toEqual([[4, kept[0] - 1]]);
    expect(ordinalsOf(watcher.posts())).toEqual(kept);
  });

  test("expires everything in time, and still never repeats an ordinal", async ({ scope }) => {
    const board = await startBoardOn(scope, store, { retention_seconds: 1 });
    await board.client.register({ paneId: "w1" });
    await board.postMany(range(1, 40));
    await expect.poll(() => board.posts()).toEqual([]);

    await board.service.restart("SIGTERM");
    const watcher = board.watch({ afterOrdinal: 2n });
    await watcher.caughtUp();

    expect(await board.stats()).toMatchObject({ posts: 0, durable: true });
    expect(await board.panes()).toEqual([]);
    expect(watcher.gaps()).toEqual([[3, 40]]);
    expect((await board.post({})).ordinal).toBe(41);
  });

  test("keeps a pane that still posts on the roster past retention_seconds", async ({ scope }) => {
    const board = await startBoardOn(scope, store, { retention_seconds: 2 });
    for (const paneId of ["silent", "w1"]) await board.client.register({ paneId });
    await board.post({ text: "first" });
    const streams = board.nats && (await (await board.nats.connect()).jetstreamManager()).streams;

    await expect
      .poll(() => board.post({}).then(() => board.posts({ filter: { text: "first" } })))
      .toEqual([]);
    // Expiry stops here, so that it does not matter how long the restart takes.
    await streams?.update("KV_postroom-board-default", { max_age: 0 });
    await board.service.restart("SIGTERM", { retention_seconds: 3600 });

    expect(await board.panes()).toContain("w1");
  });

  test("takes a changed bound from the conf", async ({ scope }) => {
    const board = await startBoardOn(scope, store);
    await board.postMany(range(1, 200));

    await board.service.restart("SIGTERM", { retention_bytes_max: 8192 });
    const kept = ordinalsOf(await board.posts());
    expect([kept[0] > 150, kept.at(-1)]).toEqual([true, 200]);

    await board.service.restart("SIGTERM", { retention_seconds: 1 });
    await expect.poll(() => board.posts()).toEqual([]);
  });

  test("skips and counts a spoiled entry, and does not give out its ordinal again", async ({ scope }) => {
    const board = await startBoardOn(scope, store);
    await board.postMany(range(1, 5));
    await board.service.child.kill("SIGTERM");
    await spoilPost(board, 5);
    await spoilPost(board, 2);

    await board.service.start();
    const watcher = board.watch({ afterOrdinal: 2n });
    await watcher.caughtUp();

    expect(await board.stats()).toMatchObject({ restoredPosts: 3, restoreSkipped: 2 });
    expect([ordinalsOf(watcher.posts()), watcher.gaps()]).toEqual([[3, 4], [[5, 5]]]);
    expect((await board.post({})).ordinal).toBe(6);
  });

  test("shows a post that it can never store, says so, and stores those after it", async ({ scope }) => {
    const board = await startBoardOn(scope, store, { retention_bytes_max: 8192 });
    const large = { text: "x".repeat(9000), ts: 1n };

    expect(await board.post(large)).toEqual({ accepted: true, ordinal: 1, durable: false });
    expect(await board.post(large)).toEqual({ accepted: false, ordinal: 1, durable: false });
    expect(await board.post({ text: "small" })).toEqual({ accepted: true, ordinal: 2, durable: true });

    expect(await board.stats()).toMatchObject({ posts: 2, writeErrors: 2 });
    expect(textsOf(await board.posts())).toEqual(["small"]);
  });
});
