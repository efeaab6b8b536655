import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { DURABLE_STORES, ordinalsOf, outline, startBoard, startBoardOn, textsOf } from "./support.js";

const VIEW_BYTES = "postroom_board_view_bytes";
const wide = (n, chars) => `${n} 語`.padEnd(chars, "x");

test.for(DURABLE_STORES)("what the views shed is served from the %s record", async (store, { scope }) => {
  const board = await startBoardOn(scope, store, { view_bytes_max: 80_000, page_bytes_max: 65_536 });
  const sessions = ["a", "b", "c", "d"];
  const texts = range(1, 40).map((n) => wide(n, 4000));
  const watcher = board.watch({ session: "a" });
  await watcher.caughtUp();
  const send = (session, n) =>
    board.client.post({
      session,
      idempotencyKey: `${n}`,
      post: { paneId: "w1", threadId: `w1/${n % 10}`, text: texts[n] },
    });
  for (const session of sessions) for (const n of range(0, 39)) await send(session, n);
  expect(await board.service.metric(VIEW_BYTES)).toBeLessThanOrEqual(80_000);
  const threads = range(0, 9).map((key) => texts.filter((_, n) => n % 10 === key));

  for (const session of sessions) {
    expect((await board.threads({ session })).map(outline)).toEqual(threads);
    expect((await board.threads({ session, filter: { text: "37 語" } })).map(outline)).toEqual([threads[6]]);
    expect(outline((await board.client.getThread({ session, key: "w1/0" })).thread)).toEqual(threads[0]);
    const fresh = board.watch({ session });
    await fresh.caughtUp();
    expect(textsOf(fresh.posts())).toEqual(texts);
    expect(await send(session, 0)).toEqual({ accepted: false, ordinal: 1, durable: true });
  }
  await board.post({}, "a");
  await watcher.reaches(41);

  expect([ordinalsOf(watcher.posts()), watcher.gaps()]).toEqual([range(1, 41), []]);
  expect(await board.service.metric(VIEW_BYTES)).toBeLessThanOrEqual(80_000);
});

test("with no store, a busy session loses its oldest posts and a quiet one loses none", async ({ scope }) => {
  const board = await startBoard(scope, { store: "none", view_bytes_max: 100_000 });
  await board.post({ text: "quiet" }, "quiet");
  for (const n of range(1, 40)) await board.post({ threadId: "w1/t", text: wide(n, 4000) });

  const [thread] = await board.threads({ byActivity: true });

  expect([thread.root.ordinal, thread.replies.at(-1).ordinal]).toEqual([1, 40]);
  expect(thread.replies.length).toBeLessThan(12);
  expect(textsOf(await board.posts({ session: "quiet" }))).toEqual(["quiet"]);
  expect(await board.service.metric(VIEW_BYTES)).toBeLessThanOrEqual(100_000);
});

test("a board stores and reloads more wide text than its heap could hold", async ({ scope }) => {
  const nodeArgs = ["--max-old-space-size=96"];
  const board = await startBoard(scope, { view_bytes_max: 16 * 2 ** 20 }, { nodeArgs });
  const sessions = range(1, 8).map((n) => `s${n}`);
  for (const _ of range(1, 30)) {
    await Promise.all(
      sessions.flatMap((session) => range(1, 4).map((n) => board.post({ text: wide(n, 65_000) }, session))),
    );
  }

  await board.service.restart();

  const stats = await Promise.all(sessions.map((session) => board.stats(session)));
  expect(stats).toMatchObject(sessions.map(() => ({ posts: 120, storedPosts: 120 })));
});
