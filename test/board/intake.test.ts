import { cpSync, rmSync } from "node:fs";
import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import {
  DURABLE_STORES,
  ordinalsOf,
  outline,
  publish,
  startBoard,
  startBoardOn,
  textsOf,
} from "./support.js";

test("44 agents post over NATS, across a kill, and all of it is threaded and in order", async ({ scope }) => {
  const nats = await startNats(scope);
  const board = await startBoard(scope, { store: "jetstream", nats_url: nats.url });
  const agents = await Promise.all(range(0, 43).map(() => nats.connect()));
  const everyone = async (bodyOf) => {
    for (const [n, agent] of agents.entries())
      publish(agent, "post", { pane_id: `w${n}`, ts: 1, ...bodyOf(n) });
    await Promise.all(agents.map((agent) => agent.flush()));
  };
  const replyToNeighbour = (word) => (n) => ({
    thread_id: `w${(n + 1) % 44}/t`,
    text: `${word} ${(n + 1) % 44}`,
  });
  const watcher = board.watch();
  await watcher.caughtUp();

  await everyone(replyToNeighbour("early"));
  await watcher.reaches(44);
  await everyone((n) => ({ thread_id: `w${n}/t`, text: `root ${n}` }));
  await watcher.reaches(88);
  await board.service.child.kill();
  await everyone(replyToNeighbour("while down"));
  await board.service.start();
  await expect.poll(async () => (await board.stats()).posts).toBe(132);

  const roots = watcher.posts().filter(({ root }) => root);
  expect(ordinalsOf(watcher.posts())).toEqual(range(1, 88));
  expect(roots).toHaveLength(44);
  expect((await board.threads()).map(outline)).toEqual(
    textsOf(roots).map((text) => [text, text.replace("root", "early"), text.replace("root", "while down")]),
  );
});

test.for(DURABLE_STORES)(
  "posts with no ts are stored once on the %s record, though the board is killed amid them",
  async (store, { scope }) => {
    const nats = await startNats(scope, { sync: false });
    const board = await startBoard(scope, { store, nats_url: nats.url, batch_entries_max: 16 });
    const agent = await nats.connect();
    const sent = range(1, 3000).map(String);

    for (const part of range(0, 2)) {
      for (const text of sent.slice(part * 1000, (part + 1) * 1000)) publish(agent, "post", { text });
      await expect.poll(async () => (await board.stats()).posts).toBeGreaterThan(part * 1000);
      await board.service.restart();
    }

    const { streams } = await agent.jetstreamManager();
    await expect.poll(async () => (await streams.info("postroom-board-intake")).state.messages).toBe(0);
    expect(textsOf(await board.posts())).toEqual(sent);
  },
);

test("a pane that was removed stays gone when its NATS registration comes again", async ({ scope }) => {
  const board = await startBoardOn(scope, "jetstream", { nats_probe_ms: 60_000 });
  const agent = await board.nats.connect();
  publish(agent, "register", { pane_id: "ghost" });
  await expect.poll(() => board.panes()).toEqual(["ghost"]);
  await board.client.retainRoster({ livePaneIds: ["w1"] });

  await board.service.restart();
  publish(agent, "register", { pane_id: "w1" });

  await expect.poll(() => board.panes()).toContain("w1");
  expect(await board.panes()).toEqual(["w1"]);
});

test.for([true, false])(
  "bare and enveloped JSON is taken and the rest is counted, JetStream %s",
  async (jetstream, { scope }) => {
    const nats = await startNats(scope, { jetstream, sync: false });
    const board = await startBoard(scope, { nats_url: nats.url, log_level: "debug" });
    const agent = await nats.connect();

    publish(agent, "register", { t: "MsgBoardRegister", r: "", p: { pane_id: "w1", persona: "planner" } });
    agent.publish("default.board.post", "private, and no JSON");
    publish(agent, "post", { text: ["private"] });
    publish(agent, "post", { text: "private" }, "no$session");
    publish(agent, "post", { t: "MsgBoardPost", r: "", p: { text: "private, enveloped" } });
    publish(agent, "post", { text: "private, bare", mood: "new" });

    await expect
      .poll(async () => textsOf(await board.posts()))
      .toEqual(["private, enveloped", "private, bare"]);
    await expect.poll(() => board.service.metric("postroom_board_undecodable_total")).toBe(3);
    expect((await board.stats()).undecodable).toBe(2);
    expect(await board.panes()).toEqual(["w1"]);
    expect((await board.client.listSessions()).sessions).toEqual(["default"]);
    expect(board.service.child.stdout).not.toContain("private");
  },
);

test("posts are still taken after the capturing stream has been deleted and counts from 1 again", async ({
  scope,
}) => {
  const board = await startBoardOn(scope, "jetstream", { nats_probe_ms: 200 });
  const agent = await board.nats.connect();
  const { streams } = await agent.jetstreamManager();
  publish(agent, "post", { text: "before" });
  await expect.poll(() => board.posts()).toHaveLength(1);

  await streams.delete("postroom-board-intake");
  await expect.poll(() => streams.names().next()).toContain("postroom-board-intake");
  publish(agent, "post", { text: "after" });

  await expect.poll(async () => textsOf(await board.posts())).toEqual(["before", "after"]);
});

test("a loosely typed post is kept, and a flood of dropped ones is counted in a few log lines", async ({
  scope,
}) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startBoard(scope, { nats_url: nats.url, drop_log_ms: 2000, session_idle_ms: 1 });
  const agent = await nats.connect();
  const logged = () => board.service.logs.filter(({ msg }) => msg === "NATS messages were dropped");

  publish(agent, "post", { pane_id: 3, text: "x", v: "1" });
  await expect.poll(() => board.posts()).toHaveLength(1);
  for (const _ of range(1, 50)) agent.publish("default.board.post", "private {");
  await expect.poll(() => logged().reduce((sum, { dropped }) => sum + dropped, 0)).toBe(50);

  expect(logged().length).toBeLessThan(4);
  expect(logged()[0]).toMatchObject({ session: "default", refusal: expect.stringContaining("not JSON") });
  expect(await board.posts()).toMatchObject([{ paneId: "3", text: "x", v: 1 }]);
  expect((await board.stats()).undecodable).toBe(50);
  expect(board.service.child.stdout).not.toContain("private");
});

test.for(["stopped", "frozen"])(
  "posts at seqs that a restored broker uses again are taken in by a board that was %s",
  async (how, { scope }) => {
    const nats = await startNats(scope, { sync: false });
    const board = await startBoard(scope, { nats_url: nats.url });
    const { child } = board.service;
    const say = async (...texts) => {
      const agent = await nats.connect();
      for (const text of texts) publish(agent, "post", { pane_id: "w", text });
      await agent.flush();
      await agent.close();
    };
    const has = (...texts) => expect.poll(async () => textsOf(await board.posts())).toEqual(texts);
    const backup = scope.tempDir();
    await board.healthIs("SERVING");
    await say("a");
    await has("a");
    await nats.kill("SIGTERM");
    cpSync(nats.storeDir, backup, { recursive: true });
    await nats.start();
    await say("b1", "b2");
    await has("a", "b1", "b2");

    if (how === "stopped") await child.kill("SIGTERM");
    else child.signal("SIGSTOP");
    await nats.kill("SIGTERM");
    rmSync(nats.storeDir, { recursive: true });
    cpSync(backup, nats.storeDir, { recursive: true });
    await nats.start();
    await say("c1", "c2", "c3");
    if (how === "stopped") await board.service.start();
    else child.signal("SIGCONT");

    await has("a", "b1", "b2", "c1", "c2", "c3");
  },
);

test("a message with millions of escapes is dropped, and holds up no other", async ({ scope }) => {
  const nats = await startNats(scope, { sync: false, lines: ["max_payload: 8MB"] });
  const board = await startBoard(scope, { nats_url: nats.url });
  await board.healthIs("SERVING");
  const agent = await nats.connect();
  for (const text of ["\n".repeat(4e6), "next"]) publish(agent, "post", { pane_id: "w", text });

  await expect.poll(async () => textsOf(await board.posts())).toEqual(["next"]);
  expect(await board.stats()).toMatchObject({ undecodable: 1 });
});

test.for(DURABLE_STORES)(
  "a text that is too long is kept up to the last whole character that fits, and marked, on the %s record",
  async (store, { scope }) => {
    const nats = await startNats(scope, { sync: false });
    const board = await startBoard(scope, { store, nats_url: nats.url });
    const agent = await nats.connect();
    const texts = ["x".repeat(70_000), `x${"😀".repeat(20_000)}`, "x".repeat(65_536)];

    for (const text of texts) publish(agent, "post", { pane_id: "w1", text, cut_bytes: 1 });
    await expect.poll(() => board.posts()).toHaveLength(3);
    await board.service.restart();

    expect((await board.posts()).map(({ text, cutBytes }) => [text, cutBytes])).toEqual([
      ["x".repeat(65_536), 4464],
      [`x${"😀".repeat(16_383)}`, 4 * (20_000 - 16_383)],
      [texts[2], 0],
    ]);
    const { threads } = (await agent.request("default.board.query", "", { timeout: 10_000 })).json();
    expect(threads.map(({ root }) => root.cut_bytes)).toEqual([4464, 14_468, undefined]);
  },
);

test("names that are too long are cut, and still match and differ as they did", async ({ scope }) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startBoard(scope, { nats_url: nats.url, field_bytes_max: 32 });
  const agent = await nats.connect();
  const [ann, bob] = ["ann", "bob"].map((end) => "é".repeat(40) + end);

  publish(agent, "register", { pane_id: ann, persona: ann });
  publish(agent, "post", { pane_id: ann, persona: ann, kind: ann, thread_id: ann, text: "one" });
  publish(agent, "post", { pane_id: bob, to_pane_id: ann, to_persona: ann, thread_id: ann, text: "two" });

  await expect.poll(() => board.posts()).toHaveLength(2);
  const [[one, two], [cut]] = [await board.posts(), await board.panes()];
  expect(cut).toMatch(/^é{11}~[0-9a-f]{8}$/);
  expect(one).toMatchObject({ paneId: cut, persona: cut, kind: cut, threadId: cut });
  expect(two).toMatchObject({ toPaneId: cut, toPersona: cut, threadId: cut });
  expect(two.paneId).not.toBe(cut);
});

test("a NATS post can answer the question that it names", async ({ scope }) => {
  const nats = await startNats(scope, { sync: false });
  const board = await startBoard(scope, { nats_url: nats.url });
  const agent = await nats.connect();
  const thread = { thread_id: "w1/t" };

  for (const text of ["May I?", "And this?"])
    publish(agent, "post", { ...thread, pane_id: "w1", kind: "question", to_pane_id: "human", text });
  publish(agent, "post", { ...thread, pane_id: "w2", text: "I wonder too", reply_to: 1 });
  publish(agent, "post", { ...thread, pane_id: "w2", text: "Yes", reply_to: 2, answers: true });

  await expect.poll(() => board.posts()).toHaveLength(4);
  expect((await board.posts()).slice(2)).toMatchObject([
    { replyTo: 1, answered: [] },
    { replyTo: 2, answered: [2] },
  ]);
});
