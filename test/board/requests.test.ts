import { expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { publish, startBoard, textsOf } from "./support.js";

const ask = (agent, subject, body = "") => agent.request(subject, body, { timeout: 10_000 });
const query = async (agent, body, subject = "default.board.query") =>
  (await ask(agent, subject, body && JSON.stringify(body))).json();
const rootsOf = ({ threads }) => threads.map(({ root }) => root?.text.slice(0, 8));

test.for([
  ["jetstream", true],
  ["embedded", true],
  ["none", false],
])(
  "on %s, with JetStream %s, a fleet posts to a named board and queries it",
  async ([store, jetstream], { scope }) => {
    const nats = await startNats(scope, { jetstream, sync: false });
    const board = await startBoard(scope, { store, nats_url: nats.url, intake_sessions: "team, team.*" });
    const agent = await nats.connect();
    const subject = "team.a.board.ui-2.query";
    const root = {
      v: 1,
      pane_id: "w1",
      persona: "planner",
      kind: "note",
      text: "root",
      thread_id: "w1/t",
      ts: 10,
      to_pane_id: "",
      to_persona: "",
    };
    const reply = { ...root, pane_id: "w2", text: "reply", ts: 40, to_persona: "planner" };
    const orphan = { ...root, v: 2, text: "orphan", thread_id: "w9/t", ts: 20 };
    const alone = { ...root, text: "alone", thread_id: "", ts: 30 };

    for (const alive of ["team.board.alive", "team.a.board.ui-2.alive"])
      expect((await ask(agent, alive)).string()).toBe("recording");
    await expect(ask(agent, "other.board.alive")).rejects.toMatchObject({ code: "503" });
    const stats = {
      threads: 0,
      provisional: 0,
      posts: 0,
      duplicates: 0,
      evicted: 0,
      unknown_version: 0,
      undecodable: 0,
      intake_lost: 0,
    };
    const empty = { threads: [], roster: [], stats, filtered: 0, withheld: 0, roster_reconciled: false };
    expect(await query(agent, "", subject)).toEqual(empty);

    publish(agent, "ui-2.register", { pane_id: "w1", persona: "planner", ts: 5 }, "team.a");
    for (const post of [root, root, orphan, alone, reply]) publish(agent, "ui-2.post", post, "team.a");
    await expect
      .poll(() => query(agent, "", subject))
      .toEqual({
        ...empty,
        threads: [
          { key: "w1/t", root, replies: [reply], provisional: false },
          { key: "w9/t", root: null, replies: [orphan], provisional: true },
          { key: "#3", root: alone, replies: [], provisional: false },
        ],
        roster: [{ pane_id: "w1", persona: "planner", ts: 5 }],
        stats: { ...stats, threads: 3, provisional: 1, posts: 4, duplicates: 1, unknown_version: 1 },
      });
    const chosen = async (body) => {
      const answer = await query(agent, body, subject);
      return [rootsOf(answer), answer.filtered, answer.withheld];
    };
    expect(await chosen({ since: 30 })).toEqual([["root", "alone"], 1, 0]);
    expect(await chosen({ since: 0, limit: 2 })).toEqual([[undefined, "alone"], 0, 1]);
    expect(await chosen({ since: 30, limit: 1 })).toEqual([["alone"], 1, 1]);
    for (const body of ["{", "[]", '{"limit": "many"}', '{"since": {}}'])
      expect((await ask(agent, subject, body)).json()).toEqual({
        err: expect.stringContaining("INVALID_FIELD"),
      });
    expect(await query(agent, "", "team.board.UI.query")).toEqual({
      err: expect.stringContaining("named board"),
    });

    agent.publish("team.not.ours.post", "{}");
    publish(agent, "UI.post", root, "team");
    agent.publish("team.board.x.post", '{"text": "exact", "ts": 1767225600123456789}');
    await expect
      .poll(async () => (await ask(agent, "team.board.x.query")).string())
      .toContain('"ts":1767225600123456789');
    await expect.poll(async () => (await board.stats("team")).undecodable).toBe(1);
    expect((await board.client.listSessions()).sessions).toEqual(["team.a:ui-2", "team:x"]);
    if (!jetstream) return;

    await board.service.child.kill();
    publish(agent, "x.post", { text: "while down" }, "team");
    await board.service.start();
    await expect
      .poll(async () => textsOf(await board.posts({ session: "team:x" })))
      .toEqual(["exact", "while down"]);
  },
);

test("every thread of an answer has a key of its own, and keeps it", async ({ scope }) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startBoard(scope, { nats_url: nats.url });
  const agent = await nats.connect();
  const keys = async (body) => (await query(agent, body)).threads.map(({ key }) => key);
  for (const threadId of ["", "", "#2", ""]) await board.post({ text: "note", threadId });

  expect(await keys()).toEqual(["#1", "##2", "#2", "#4"]);
  expect(await keys({ limit: 1 })).toEqual(["#4"]);
});

test("an answer keeps the newest threads that fit the broker's payload, and goes to no subject of the board's", async ({
  scope,
}) => {
  const nats = await startNats(scope, { sync: false, lines: ["max_payload: 8192"] });
  const board = await startBoard(scope, { nats_url: nats.url, view_bytes_max: 16_384 });
  const agent = await nats.connect();
  for (const n of range(1, 9)) await board.post({ text: `thread ${n}${"é".repeat(1000)}`, ts: BigInt(n) });
  await board.post({ text: "x".repeat(9000), ts: 10n });
  const misdirected = agent.subscribe("default.board.post");
  agent.publish("default.board.query", "", { reply: "default.board.post" });

  const answer = await query(agent, { since: 2 });

  expect([rootsOf(answer), answer.filtered, answer.withheld]).toEqual([
    ["thread 7", "thread 8", "thread 9"],
    1,
    6,
  ]);
  expect(misdirected.getReceived()).toBe(0);
  for (const n of range(1, 9)) await board.client.register({ paneId: `w${n}`, persona: "x".repeat(1000) });
  expect(await query(agent)).toEqual({ err: expect.stringContaining("max_payload") });
});

test.for([false, true])(
  "a board with tokens is alive, and answers queries only if allowed: %s",
  async (allowed, { scope }) => {
    const nats = await startNats(scope, { sync: false });
    await startGuarded(
      scope,
      "board",
      { ops: ["admin"] },
      { nats_url: nats.url, allow_unauthenticated_queries: allowed },
    );
    const agent = await nats.connect();

    expect((await ask(agent, "default.board.alive")).string()).toBe("recording");
    expect(await query(agent)).toMatchObject(
      allowed ? { threads: [] } : { err: expect.stringContaining("allow_unauthenticated_queries") },
    );
  },
);
