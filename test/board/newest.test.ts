import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { ordinalsOf, outline, STORES, startBoard, startBoardOn } from "./support.js";

const ROWS = { max_posts: 10, watch_buffer_events: 4, page_size_max: 6, page_size_default: 6 };

describe.each(STORES)("on the store %s", (store) => {
  test("a post that leaves the view as it comes is listed under its true root, and stored once", async ({
    scope,
  }) => {
    const board = await startBoardOn(scope, store, ROWS);
    const inSession = (session) => (fields) => board.post(fields, session);
    const [old, long] = [inSession("old"), inSession("long")];
    const blocked = { threadId: "w1/t", text: "I am blocked", ts: 1n };
    await old({ threadId: "w1/t", text: "plan" });
    await Promise.all(range(2, 10).map((n) => old({ text: `p${n}` })));
    await old(blocked);
    await Promise.all(range(1, 11).map((n) => long({ threadId: "w1/t", text: `p${n}`, ts: BigInt(n) })));

    const check = async () => {
      expect(await old(blocked)).toMatchObject({ accepted: false, ordinal: 11 });
      expect(await long({ threadId: "w1/t", text: "p10", ts: 10n })).toMatchObject({ accepted: false });
      expect((await board.threads({ session: "old", byActivity: true })).map(outline)).toEqual([
        ["plan", "I am blocked"],
        ...range(2, 10)
          .reverse()
          .map((n) => [`p${n}`]),
      ]);
      const { thread } = await board.client.getThread({ session: "old", key: "w1/t" });
      expect(thread).toMatchObject({ root: { text: "plan" }, replies: [{ ordinal: 11, root: false }] });
      const filter = { text: "PLAN" };
      expect(await board.threads({ session: "old", byActivity: true, filter })).toEqual([thread]);
      const [listed] = await board.threads({ session: "long", byActivity: true });
      expect(listed).toMatchObject({ root: { ordinal: 1 }, truncated: true, replyCount: 10 });
      expect(ordinalsOf(listed.replies)).toEqual(range(6, 11));
      expect((await board.stats("old")).storedPosts).toBe(store === "none" ? 0 : 11);
    };
    await check();
    if (store !== "none") await board.service.restart().then(check);
  });
});

test("an idempotency key outlasts the view, and holds on another replica", async ({ scope }) => {
  const first = await startBoardOn(scope, "jetstream", ROWS);
  const send = (board, idempotencyKey, paneId = "w1") =>
    board.client.post({ idempotencyKey, post: { paneId, text: "same", ts: 1n } });
  const racing = await Promise.all([
    send(first, "a"),
    send(first, "a"),
    send(first, "b"),
    send(first, "a", "w2"),
  ]);
  await first.postMany(range(4, 40));

  const second = await startBoard(scope, { ...ROWS, store: "jetstream", nats_url: first.nats.url });

  expect(ordinalsOf(racing)).toEqual([1, 1, 2, 3]);
  for (const board of [first, second]) {
    expect(await send(board, "a")).toEqual({ accepted: false, ordinal: 1, durable: true });
  }
  expect(ordinalsOf(await Promise.all([send(first, "c"), send(second, "c")]))).toEqual([41, 41]);
  await expect(send(first, "k".repeat(1025))).rejects.toMatchObject({
    metadata: { field: "idempotency_key" },
  });
});

test("a list by activity misses no thread that gets a reply while it is paged", async ({ scope }) => {
  const board = await startBoard(scope);
  await Promise.all(["a", "b", "c"].map((text) => board.post({ threadId: `w1/${text}`, text })));
  const page = await board.client.listThreads({ byActivity: true, pageSize: 1 });
  await board.post({ threadId: "w1/a", text: "reply", persona: "Zoe\u0308", toPersona: "Ann" });

  const rest = await board.client.listThreads({ byActivity: true, pageToken: page.nextPageToken });

  expect([...page.threads, ...rest.threads].map(outline)).toEqual([["c"], ["b"], ["a", "reply"]]);
  expect(ordinalsOf(await board.posts({ filter: { persona: "ZOË", toPersona: "ann" } }))).toEqual([4]);
  expect(await board.posts({ filter: { toPersona: "an" } })).toEqual([]);
});
