import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { DURABLE_PART, ordinalsOf, outline, startBoard, textsOf } from "./support.js";

test("a reply that beats its root stands provisional, and moves to the root's place when it lands", async ({
  scope,
}) => {
  const board = await startBoard(scope);
  await board.post({ paneId: "w2", threadId: "w1/a", text: "early" });
  await board.post({ text: "alone" });
  expect(await board.threads()).toMatchObject([
    { key: "w1/a", provisional: true, standalone: false },
    { key: "", provisional: false, standalone: true },
  ]);

  await board.post({ threadId: "w1/a", text: "root" });
  await board.post({ threadId: "w1/a", text: "own reply" });

  expect((await board.threads()).map(outline)).toEqual([["alone"], ["root", "early", "own reply"]]);
  expect(await board.stats()).toMatchObject({ threads: 2, provisional: 0, posts: 4, durable: true });
});

test("a post comes back exactly, and its retry is answered with the first's ordinal", async ({ scope }) => {
  const board = await startBoard(scope);
  const post = {
    v: 7,
    paneId: "a.b *",
    persona: "Zoë",
    kind: "WORK ORDER",
    text: "\0\n😀",
    ts: 2n ** 63n - 1n,
    toPaneId: ">",
    toPersona: "x",
  };

  expect(await board.post(post)).toEqual({ accepted: true, ordinal: 1, durable: true });
  await board.service.restart();
  expect(await board.post(post)).toEqual({ accepted: false, ordinal: 1, durable: true });

  expect(await board.posts()).toMatchObject([{ ...post, ordinal: 1, root: true }]);
  expect(await board.stats()).toMatchObject({ duplicates: 1, unknownVersion: 1, versionCounts: { 7: 1 } });
});

test("lists page in both directions, and filters choose posts and their threads", async ({ scope }) => {
  const board = await startBoard(scope);
  await board.postMany(range(1, 5));
  await board.post({ threadId: "w1/t", text: "Straße", kind: "plan" });
  await board.post({ paneId: "w2", threadId: "w1/t", text: "done", toPaneId: "w1" });
  const roots = async (request) =>
    (await board.threads({ pageSize: 2, ...request })).map(({ root }) => root.ordinal);
  const found = async (filter) => ordinalsOf(await board.posts({ limit: 2, filter }));
  const [first] = await board.posts();

  expect(await roots({})).toEqual(range(1, 6));
  expect(await roots({ newestFirst: true })).toEqual(range(1, 6).reverse());
  expect(await roots({ filter: { paneId: "w2" } })).toEqual([6]);
  expect(await found({ text: "STRASSE" })).toEqual([6]);
  expect(await found({ kind: "plan" })).toEqual([6]);
  expect(await found({ threadId: "w1/t" })).toEqual([6, 7]);
  expect(await found({ toPaneId: "w1" })).toEqual([7]);
  expect(await found({ sinceMs: BigInt(first.arrivedMs) })).toEqual(range(1, 7));
  expect(await found({ untilMs: BigInt(first.arrivedMs) })).toEqual([]);
});

test("a thread too large for a page says so, and GetThread pages it", async ({ scope }) => {
  const board = await startBoard(scope);
  await board.postMany(range(1, 80), { threadId: "w1/big", text: "x".repeat(65_536) });

  const [listed] = await board.threads();
  const replies = [];
  for (let pageToken = ""; replies.length === 0 || pageToken; ) {
    const page = await board.client.getThread({ key: "w1/big", pageToken });
    replies.push(...page.thread.replies);
    pageToken = page.nextPageToken;
  }
  const watcher = board.watch();
  await watcher.caughtUp();

  expect(listed).toMatchObject({ truncated: true, replyCount: 79 });
  expect(ordinalsOf(replies)).toEqual(range(2, 80));
  expect(ordinalsOf(await board.posts())).toEqual(range(1, 80));
  expect(ordinalsOf(watcher.posts())).toEqual(range(1, 80));
});

test("sessions share nothing, and only a write creates one", async ({ scope }) => {
  const board = await startBoard(scope);
  await board.post({ text: "in b" }, "b");
  await board.post({ text: "in default" });
  await board.threads({ session: "only-read" });
  await board.client.retainRoster({ session: "only-read", livePaneIds: ["w1"] });
  await board.watch({ session: "only-read" }).caughtUp();

  const page = await board.client.listSessions({ pageSize: 1 });
  const rest = await board.client.listSessions({ pageToken: page.nextPageToken });

  expect([page.sessions, rest.sessions, rest.nextPageToken]).toEqual([["b"], ["default"], ""]);
  expect(textsOf(await board.posts({ session: "default" }))).toEqual(["in default"]);
});

test("each bad request gets its refusal and writes nothing", async ({ scope }) => {
  const board = await startBoard(scope, { text_bytes_max: 8, sessions_max: 1, roster_max: 1 });
  const { client } = board;
  await client.register({ paneId: "w1" });
  await board.post({ text: "12345678" });
  const refused = (call, reason, metadata) => expect(call).rejects.toMatchObject({ reason, metadata });

  await refused(board.post({}, "a..b"), "INVALID_FIELD", { field: "session" });
  await refused(client.getStats({ session: "x".repeat(65) }), "INVALID_FIELD", { field: "session" });
  await refused(client.post({}), "INVALID_FIELD", { field: "post" });
  await refused(board.post({ kind: "k".repeat(1025) }), "INVALID_FIELD", {
    field: "kind",
    row: "field_bytes_max",
  });
  await refused(board.post({ text: "ééééé" }), "TEXT_TOO_LARGE", { row: "text_bytes_max", size: "10" });
  await refused(board.post({}, "second"), "LIMIT_REACHED", { row: "sessions_max" });
  await refused(client.register({}), "INVALID_FIELD", { field: "pane_id" });
  await refused(client.register({ paneId: "w2" }), "LIMIT_REACHED", { row: "roster_max" });
  await refused(client.getThread({ key: "" }), "THREAD_NOT_FOUND", { key: "" });
  await refused(client.listThreads({ pageToken: "junk" }), "INVALID_FIELD", { field: "page_token" });
  await refused(client.listPosts({ afterOrdinal: 2n }), "SEQ_OUT_OF_RANGE", { head: "1" });

  await board.service.restart();
  expect(await board.stats()).toMatchObject({ restoredPosts: 1, restoredRegistrations: 1 });
  expect((await client.listSessions()).sessions).toEqual(["default"]);
});

test("an idle session leaves memory and comes back whole", async ({ scope }) => {
  const board = await startBoard(scope, { session_idle_ms: 50 });
  await board.postMany(range(1, 3));

  await expect.poll(() => board.service.metric("postroom_board_sessions_loaded")).toBe(0);

  expect(await board.post({ text: "p3", ts: 3n })).toEqual({ accepted: false, ordinal: 3, durable: true });
});

test("with no store the board serves live-only, and says so in stats, health and the log", async ({
  scope,
}) => {
  const board = await startBoard(scope, { store: "none", session_idle_ms: 1, max_posts: 2 });

  expect((await board.postMany(range(1, 3)))[2]).toEqual({ accepted: true, ordinal: 3, durable: false });
  const watcher = board.watch({ afterOrdinal: 0n });
  await watcher.caughtUp();

  expect(ordinalsOf(watcher.posts())).toEqual([1, 2, 3]);
  expect(textsOf(await board.posts())).toEqual(["p2", "p3"]);
  expect(await board.stats()).toMatchObject({ durable: false, writeErrors: 0, posts: 2, evicted: 1 });
  expect([await board.client.health(), await board.client.health(DURABLE_PART)]).toEqual([
    "SERVING",
    "NOT_SERVING",
  ]);
  await expect.poll(() => board.service.child.stdout).toContain("live-only");
});
