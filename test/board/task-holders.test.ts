// Who keeps a task or a claim, who loses it, and who is woken for one.

import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { refusalOf, startPlan } from "./plans.js";
import { DURABLE_STORES } from "./support.js";

const BRIEF = { claim_ttl_ms: 1500 };

test.for(DURABLE_STORES)(
  "on %s, a dead worker's task is ready again with its thread, and it is told",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store, { dead_after_ms: 1000 });
    const run = plan.run("one", { paneId: "w1" });
    await run("prompt");
    await plan.add([{ id: "a", files: ["x"] }]);
    await plan.take("w1");
    await plan.update("w1", "a", "", { note: "Half is in x." });
    await run("pulse");

    const task = await plan.take("w2", { waitMs: 60_000 });
    const lost = expect.stringContaining("w1 died, and has lost task a.");
    expect(await plan.thread(task)).toEqual(["On task a:\nHalf is in x.", lost]);
    expect(await run("tool", { holdMs: 1000 })).toMatchObject({ tasks: [], posts: [{ text: lost }] });
    expect(await refusalOf(plan.update("w1", "a", "done"))).toContain('is held by "w2"');
  },
);

test("an agent that comes back has the tasks that nobody took, and one that leaves frees its own at once", async ({
  scope,
}) => {
  const plan = await startPlan(scope);
  const run = plan.run("one", { paneId: "w1" });
  await run("prompt");
  await plan.add(["a", "b", { id: "c", files: ["x"] }]);
  for (const id of ["a", "b", "c"]) await plan.take("w1", { id });
  await run("died");
  await plan.take("w2", { id: "a" });
  await plan.claim("w2", ["x"]);

  expect((await plan.run("two", { paneId: "w1" })("start")).tasks).toMatchObject([
    { id: "b", state: "active" },
  ]);
  await plan.client.setStatus({ paneId: "w2", state: "left" });
  expect([await plan.states(), await plan.claims()]).toEqual([["a ready", "b active w1", "c ready"], []]);
});

test.for(DURABLE_STORES)(
  "on %s, a task or a claim lasts while its holder is seen, waits, or is in a long tool call",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store, BRIEF);
    const keepers = ["asking", "building", "listening", "prompted"];
    const waiting = new AbortController();
    scope.defer(() => waiting.abort());
    plan.client
      .getInbox({ paneId: "listening", waitMs: Infinity }, { signal: waiting.signal })
      .catch(() => {});
    const question = await plan.post("asking", { kind: "question", threadId: "asking/q" });
    await plan.run("p", { paneId: "prompted" })("permission", { note: "rm" });
    for (const event of ["prompt", "pulse"]) await plan.run("b", { paneId: "building" })(event);
    await plan.add([...keepers, "quiet", "later"]);
    const hold = async (paneId) => [
      await plan.take(paneId, { id: paneId }),
      await plan.claim(paneId, [paneId]),
    ];
    const outlast = async (paneId) => {
      await hold(paneId);
      await expect.poll(() => plan.inbox(paneId)).toHaveLength(2);
    };
    for (const paneId of keepers) await hold(paneId);
    await plan.claim("listening", ["timed"], { ttlMs: 100 });

    await outlast("quiet");
    expect((await plan.inbox("quiet")).sort()).toEqual([
      expect.stringContaining("You no longer hold quiet: you were not seen for 2 s."),
      expect.stringContaining("quiet was not seen for 2 s, and has lost task quiet."),
    ]);
    expect(await plan.claims()).toEqual(keepers.map((paneId) => `${paneId} ${paneId}`));
    // Its client could take longer to reconnect than this claim_ttl_ms allows.
    await plan.client.setStatus({ paneId: "listening", state: "blocked" });
    await plan.service.restart();
    await expect.poll(() => plan.stock.health()).toBe("SERVING");
    await outlast("later");
    expect(await plan.claims()).toEqual(keepers.map((paneId) => `${paneId} ${paneId}`));
    expect(await plan.states({ states: ["active"] })).toEqual(keepers.map((id) => `${id} active ${id}`));

    await plan.post("human", { threadId: "asking/q", replyTo: question, answers: true });
    expect(await refusalOf(plan.claim("other", ["asking"]))).toContain("CLAIM_HELD");
    await expect.poll(() => plan.states({ ids: ["asking"] })).toEqual(["asking ready"]);
  },
);

test("a worker that promised to be seen loses its task even while it asks, and a person never does", async ({
  scope,
}) => {
  const plan = await startPlan(scope);
  await plan.add(["a", "b"]);
  await plan.take("person:ana", { unseenMs: 100 });
  await plan.post("w1", { kind: "question" });
  await plan.take("w1", { unseenMs: 100 });
  await expect.poll(() => plan.states()).toEqual(["a active person:ana", "b ready"]);
});

test("an agent at its prompt is told of a claim that has run out only if another takes it", async ({
  scope,
}) => {
  const plan = await startPlan(scope, "embedded", BRIEF);
  const run = plan.run("one", { paneId: "w1" });
  await run("start");
  for (const file of ["a", "b"]) await plan.claim("w1", [file]);
  await expect.poll(() => plan.claims()).toEqual([]);
  await plan.claim("w2", ["b"]);
  expect(await run("prompt", { holdMs: 1000 })).toMatchObject({
    claims: [{ name: "a" }],
    posts: [{ text: expect.stringContaining("You no longer hold b: w2 took it") }],
  });
});

test("one idle worker is woken for a ready task, and the next if that takes none", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", { wake_retry_ms: 1000 });
  const panes = ["busy", "w1", "w2", "bystander"];
  for (const paneId of panes) {
    const run = plan.run(paneId, { paneId });
    await run("prompt");
    if (paneId !== "bystander") await plan.take(paneId);
    if (paneId !== "busy") await run("stop");
  }
  await plan.run("elsewhere", { paneId: "elsewhere" })("start");
  await plan.take("elsewhere", { project: "blog" });
  const woken = plan.client.awaitWake({ paneId: "w2", waiter: 1, waitMs: 10_000 });
  await plan.add(["a"]);

  expect(await woken).toMatchObject({ wake: true });
  const offers = () => plan.posts({ filter: { kind: "task-offer" } });
  await expect.poll(offers).toMatchObject([{ toPaneId: "w2", persona: "postroom" }, { toPaneId: "w1" }]);
  const [first, second] = await offers();
  expect(second.arrivedMs - first.arrivedMs).toBeGreaterThanOrEqual(1000);
});

test("wakes_max does not stop a reviewer for as long as tasks get done", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", { wakes_max: 2 });
  const reviewer = plan.run("r", { paneId: "r1" });
  await reviewer("start");
  await plan.add(range(1, 5).map(String));
  for (const id of range(1, 5).map(String)) {
    await plan.take("w1");
    await plan.update("w1", id, "review", { toPaneId: "r1" });
    expect(await plan.client.awaitWake({ paneId: "r1", waiter: 1, waitMs: 5000 })).toMatchObject({
      wake: true,
    });
    const { posts } = await reviewer("woken", { holdMs: 1000 });
    await plan.client.markRead({ paneId: "r1", ordinal: posts.at(-1).ordinal });
    await plan.update("r1", id, "done");
    await reviewer("stop");
  }
});

test("a review that nobody looks at goes to a person, and is not done again", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", BRIEF);
  await plan.add(["a", "b", "c"]);
  for (const [id, toPaneId] of [
    ["a", "person:ana"],
    ["b", ""],
  ]) {
    await plan.take("w1", { id });
    await plan.update("w1", id, "review", { toPaneId });
  }
  await expect.poll(() => plan.states()).toEqual(["a review person:ana", "b review human", "c ready"]);
  await plan.take("w1");
  expect(await plan.update("w1", "c", "review")).toMatchObject({ paneId: "human" });
  expect(await plan.needs()).toEqual([
    "review w1: ",
    "review lead: lead was not seen for 2 s",
    "review w1: ",
  ]);
});

test("a worker is woken for each new task, however often another gets there first", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", { wakes_max: 2 });
  const spare = plan.run("s", { paneId: "spare" });
  for (const id of range(1, 4).map(String)) {
    await spare("woken");
    await plan.take("spare");
    await spare("stop");
    await plan.add([id]);
    expect(await plan.client.awaitWake({ paneId: "spare", waiter: 1, waitMs: 10_000 })).toMatchObject({
      wake: true,
    });
    await plan.take("person:ana");
    await plan.client.markRead({ paneId: "spare", ordinal: (await plan.posts()).at(-1).ordinal });
  }
});

test("a worker that has given tasks back, or has let one run out at its prompt, is offered a later one", async ({
  scope,
}) => {
  const plan = await startPlan(scope, "embedded", BRIEF);
  const run = plan.run("one", { paneId: "w1" });
  for (const event of ["prompt", "pulse"]) await run(event);
  await plan.add(["a", "b", "c"]);
  for (const id of ["a", "b", "c"]) await plan.take("w1", { id });
  for (const id of ["a", "b"]) await plan.update("w1", id, "ready");
  await run("stop");
  await expect.poll(() => plan.states({ ids: ["c"] })).toEqual(["c ready"]);
  await plan.add(["d"]);
  await expect.poll(() => plan.inbox("w1")).toContain("Task d is ready. Take a task if you are free.");
});

test("a script that has just finished a task is not offered the next, unlike one that found none", async ({
  scope,
}) => {
  const plan = await startPlan(scope, "embedded", { upkeep_ms: 1000 });
  await plan.take("waiting");
  await plan.add(["a", ...["b", "c"].map((id) => ({ id, dependsOn: ["a"] }))]);
  await plan.take("script");
  await plan.update("script", "a", "done");
  await expect.poll(() => plan.inbox("waiting")).toHaveLength(1);
  expect(await plan.inbox("script")).toEqual([]);
});
