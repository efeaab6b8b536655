import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { DURABLE_STORES, ordinalsOf, publish, STORES, startBoard, startBoardOn, textsOf } from "./support.js";

const sessionsOf = async ({ client }) => (await client.listSessions()).sessions;

async function exported({ client }, session) {
  const { frames, ended } = record(client.exportSession({ session }));
  const outcome = await ended;
  if (outcome.code !== 0) throw outcome;
  return Buffer.concat(frames.map(({ chunk }) => chunk)).toString();
}

/** Sends the file in pieces that cut through lines and characters. */
function imported({ client }, session, file, pieceBytes = 1001) {
  const [stream, bytes] = [client.importSession(), Buffer.from(file)];
  stream.write({ session });
  for (let at = 0; at < bytes.length; at += pieceBytes)
    stream.write({ chunk: bytes.subarray(at, at + pieceBytes) });
  return stream.end().response;
}

const POST = {
  type: "post",
  v: 1,
  pane_id: "w1",
  persona: "w",
  ts: "0",
  kind: "",
  text: "hello",
  thread_id: "",
  to_pane_id: "",
  to_persona: "",
  arrived_ms: 1,
  root: true,
};
const linesOf = (count) => [
  { type: "session", format: "postroom-board-session/1", head: count },
  ...range(1, count).map((ordinal) => ({ ...POST, ordinal })),
  { type: "end", posts: count },
];
const fileOf = (lines) =>
  lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n");

async function contentsOf(board, session) {
  const { client } = board;
  return {
    posts: await board.posts({ session }),
    threads: await board.threads({ session }),
    roster: (await client.getRoster({ session })).roster,
    agents: (await client.listAgents({ session })).agents,
    claims: (await client.listClaims({ session })).claims.map(({ expiresMs, ...claim }) => claim),
    inbox: await client.getInbox({ session, paneId: "human" }),
  };
}

test.for(STORES)("on %s, a session is exported, deleted and imported whole", async (store, { scope }) => {
  const board = await startBoardOn(scope, store, { sessions_max: 2, page_size_max: 2 });
  const { client } = board;
  const keyed = {
    idempotencyKey: "k",
    post: { paneId: "w1", threadId: "w1/q", kind: "blocked", text: "ß\n\u2028😀" },
  };
  await client.register({ paneId: "w1", persona: "planner", ts: 2n ** 62n });
  await client.post(keyed);
  await board.post({ paneId: "w2", threadId: "w1/q", replyTo: 1n, text: "\0".repeat(60_000) });
  await board.post({ paneId: "w2", toPaneId: "human", text: "look" });
  await client.setStatus({ paneId: "w2", state: "idle", note: "resting" });
  await client.markRead({ paneId: "w1", ordinal: 2n });
  await client.claim({ paneId: "w1", name: "src/a.ts" });
  const contents = await contentsOf(board);
  const file = await exported(board);

  expect(await imported(board, "team.a:copy", `\ufeff${file.replaceAll("\n", "\r\n\r\n")}`)).toEqual({
    posts: 3,
  });
  expect(await contentsOf(board, "team.a:copy")).toEqual(contents);
  expect(await exported(board, "team.a:copy")).toBe(file);
  expect(await client.post({ ...keyed, session: "team.a:copy" })).toMatchObject({
    accepted: false,
    ordinal: 1,
  });
  await expect(imported(board, "", file)).rejects.toMatchObject({ reason: "SESSION_EXISTS" });
  await expect(imported(board, "third", file)).rejects.toMatchObject({ metadata: { row: "sessions_max" } });

  await board.post({ text: "after the export" });
  const watcher = board.watch();
  await watcher.caughtUp();
  expect(await client.deleteSession()).toEqual({ deleted: true });
  expect(await client.deleteSession()).toEqual({ deleted: false });
  expect(await watcher.ended).toMatchObject({ reason: "HISTORY_CHANGED" });
  if (store !== "none") await board.service.restart();
  expect(await sessionsOf(board)).toEqual(["team.a:copy"]);
  expect(await contentsOf(board)).toMatchObject({
    posts: [],
    threads: [],
    roster: [],
    agents: [],
    claims: [],
  });
  await expect(exported(board)).rejects.toMatchObject({ reason: "SESSION_NOT_FOUND" });

  await imported(board, "", file);
  if (store !== "none") await board.service.restart();
  expect(await contentsOf(board)).toEqual(contents);
  expect(await board.post({})).toMatchObject({ ordinal: 5 });
  await client.deleteSession({ session: "team.a:copy" });
  expect(await board.post({}, "third")).toMatchObject({ ordinal: 1 });
});

test.for(DURABLE_STORES)(
  "on %s, a bad file is refused with its line and leaves nothing",
  async (store, { scope }) => {
    const board = await startBoardOn(scope, store, {
      retention_bytes_max: 20_000,
      text_bytes_max: 100,
      claims_max: 2,
    });
    const [heading, first, second, end] = linesOf(2);
    const claim = {
      type: "claim",
      name: "a",
      pane_id: "w1",
      persona: "w",
      claimed_ms: 1,
      expires_ms: 2 ** 53 - 1,
    };
    const cases = [
      [[], "line 1: the file is empty"],
      [[first], "line 1: the first line"],
      [
        [{ ...heading, format: "postroom-board-session/3" }],
        "it is postroom-board-session/3, but this release",
      ],
      [[heading, first, second], "line 3: the file is cut short"],
      [[heading, first, '{"type":"post","text":"priv'], "line 3: it is not one whole JSON object"],
      [[heading, first, end], "line 3: it counts 2 posts"],
      [[heading, first, second, end, heading], "line 5: nothing may follow"],
      [[heading, second, first], "line 3: post 1 follows post 2"],
      [[heading, { ...first, ordinal: 3 }], "line 2: post 3 is past"],
      [[{ ...heading, head: 2 ** 40 }, first, second, end], "line 4: more than 1000000 ordinals"],
      [[heading, { ...first, text: 7 }], "line 2: text"],
      [[heading, { ...first, thread_id: "w2/t" }], "line 2: root"],
      [[heading, { ...first, text: "x".repeat(101) }], "text_bytes_max is 100"],
      [[heading, "x".repeat(3_000_000)], "line 2: the line is too long"],
      [[heading, claim, claim], "line 3: an earlier line has this claim"],
      [[heading, ...["a", "b", "c"].map((name) => ({ ...claim, name }))], "claims_max is 2"],
      [linesOf(200), "retention_bytes_max is 20000"],
      // Its values fit, and only the store finds that they do not with their keys.
      [linesOf(105), /^LIMIT_REACHED: the session does not fit/],
    ];
    for (const [lines, message] of cases)
      await expect(imported(board, "s", fileOf(lines))).rejects.toThrow(message);
    expect(await sessionsOf(board)).toEqual([]);

    await imported(board, "s", fileOf([heading, first, second, claim, end]));
    const { claims, nowMs } = await board.client.listClaims({ session: "s" });
    expect(claims[0].expiresMs - nowMs).toBeLessThanOrEqual(86_400_000);
  },
);

test("replicas agree on a deletion amid posts, and one of two imports wins", async ({ scope }) => {
  const a = await startBoardOn(scope, "jetstream");
  const b = await startBoard(scope, { store: "jetstream", nats_url: a.nats.url });
  await b.post({});
  const waiting = b.client.getInbox({ paneId: "w9", waitMs: 60_000 }).catch((error) => error);
  const answers = [];
  let isDeleted = false;
  const posting = (async () => {
    for (let after = 0; after < 3; after += Number(isDeleted)) answers.push(await b.post({}));
  })();
  await expect.poll(() => answers.length).toBeGreaterThan(3);
  isDeleted = (await a.client.deleteSession()).deleted;
  await posting;

  const last = answers.length + 1;
  expect(answers).toEqual(range(2, last).map((ordinal) => ({ accepted: true, ordinal, durable: true })));
  const kept = ordinalsOf(await a.posts());
  expect(kept[0]).toBeGreaterThan(5);
  expect([kept, ordinalsOf(await b.posts())]).toEqual([range(kept[0], last), kept]);
  expect(await waiting).toMatchObject({ reason: "HISTORY_CHANGED" });

  // The new bucket reaches the very revision at which b left the old one.
  await b.post({ text: "old" }, "twin");
  await a.client.deleteSession({ session: "twin" });
  await a.post({ text: "new" }, "twin");
  expect(await b.post({ text: "newer" }, "twin")).toMatchObject({ ordinal: 3, durable: true });
  expect(textsOf(await b.posts({ session: "twin" }))).toEqual(["new", "newer"]);

  const race = await Promise.allSettled(
    [a, b].map((board, n) => imported(board, "raced", fileOf(linesOf(50 + n)))),
  );
  const [won] = race.flatMap(({ value }) => value ?? []);
  expect(race.flatMap(({ reason }) => reason?.reason ?? [])).toEqual(["SESSION_EXISTS"]);
  for (const board of [a, b]) expect(await board.posts({ session: "raced" })).toHaveLength(won.posts);
});

test("an import that is killed halfway leaves no session", async ({ scope }) => {
  const board = await startBoardOn(scope, "jetstream", { nats_timeout_ms: 1000 });
  const watcher = await board.nats.connect();
  const killed = new Promise((resolve) => {
    watcher.subscribe("$KV.postroom-board-s.post.*", {
      max: 1,
      callback: () => resolve(board.service.child.kill()),
    });
  });
  await watcher.flush();

  await expect(imported(board, "s", fileOf(linesOf(10_000)), 65_536)).rejects.toMatchObject({ code: 14 });
  await killed;
  await board.service.start();

  await expect.poll(() => sessionsOf(board)).toEqual([]);
  expect(await imported(board, "s", fileOf(linesOf(3)))).toEqual({ posts: 3 });
  expect(await board.post({}, "s")).toMatchObject({ ordinal: 4 });
});

test.for(DURABLE_STORES)(
  "on %s, NATS posts that come again bring no deleted session back",
  async (store, { scope }) => {
    const nats = await startNats(scope, { sync: false });
    const board = await startBoard(scope, { store, nats_url: nats.url, nats_probe_ms: 60_000 });
    const agent = await nats.connect();
    for (const text of ["first", "second"]) publish(agent, "post", { text });
    await expect.poll(() => board.posts()).toHaveLength(2);
    await board.client.deleteSession();

    await board.service.restart();
    publish(agent, "post", { text: "third" });

    await expect.poll(() => board.posts()).toMatchObject([{ text: "third", ordinal: 3 }]);
  },
);

test.for(STORES)("on %s, a watch ends if an import puts posts behind it", async (store, { scope }) => {
  const board = await startBoardOn(scope, store);
  const boards = board.nats ? [board, await startBoard(scope, { store, nats_url: board.nats.url })] : [board];
  await board.postMany([1, 2]);
  await board.client.deleteSession();
  const passed = boards.map(({ watch }) => watch());
  const fresh = boards.map(({ watch }) => watch({ session: "fresh" }));
  for (const watcher of [...passed, ...fresh]) await watcher.caughtUp();

  for (const session of ["", "fresh"]) await imported(board, session, fileOf(linesOf(3)));

  for (const watcher of fresh) await expect.poll(() => ordinalsOf(watcher.posts())).toEqual([1, 2, 3]);
  for (const watcher of passed) {
    expect(watcher.posts()).toEqual([]);
    expect(await watcher.ended).toMatchObject({ reason: "HISTORY_CHANGED" });
  }
});

test("a session with more posting panes than agents_max is imported, and has room for new agents", async ({
  scope,
}) => {
  const board = await startBoard(scope, { agents_max: 10 });
  for (const n of range(1, 12)) await board.post({ paneId: `p${n}`, text: "hello" });
  await board.client.setStatus({ paneId: "lead", state: "idle" });

  await imported(board, "copy", await exported(board, "default"));

  const panesIn = async (session) => (await board.client.listAgents({ session })).agents.map((a) => a.paneId);
  expect(await panesIn("copy")).toEqual(expect.arrayContaining(await panesIn("default")));
  expect(await board.client.setStatus({ session: "copy", paneId: "new", state: "idle" })).toEqual({
    durable: true,
  });
});
