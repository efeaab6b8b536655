import { expect } from "vitest";
import { storesToTest } from "../support/broker-use.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startFleet, startTwoFleets } from "./fleet.js";
import { DURABLE_STORES } from "./support.js";

const paneOf = async (reporting) => (await reporting).agent.paneId;

for (const store of DURABLE_STORES) {
  test(`on ${store}, an agent keeps its pane and its work through a clear, a crash and a resume`, async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, store);
    const { client } = fleet;
    const paneId = await paneOf(fleet.run("one")("start"));
    expect(paneId).toMatch(/^shop-[0-9a-f]{6}$/);
    for (const name of ["kept", "taken"]) await client.claim({ paneId, name });
    const question = await fleet.post(paneId, { kind: "question" });
    const cleared = fleet.run("two", { process: "one" });
    expect(await cleared("switch")).toMatchObject({
      agent: { paneId },
      claims: [{ name: "kept" }, { name: "taken" }],
    });
    await cleared("prompt");

    await cleared("died");
    await fleet.service.restart();
    expect(await fleet.agent(paneId)).toMatchObject({ state: "left", died: true, questionOrdinals: [] });
    expect([await fleet.claims(), await fleet.needs()]).toEqual([[], [`died ${paneId}: `]]);
    await client.claim({ paneId: "other", name: "taken" });
    await fleet.post("other", { text: "while dead", toPaneId: paneId });

    expect(await fleet.run("three")("start", { holdMs: 1000 })).toMatchObject({
      agent: { paneId, state: "idle", died: false, questionOrdinals: [question] },
      arrived: true,
      claims: [{ name: "kept" }],
      posts: [{ kind: "claim-lost", text: expect.stringContaining("taken") }, { text: "while dead" }],
    });
    await fleet.run("three")("end");
    expect([await fleet.claims(), await fleet.needs()]).toEqual([["other taken"], []]);
    expect(await paneOf(fleet.run("four")("start"))).not.toBe(paneId);
    expect(await paneOf(fleet.run("two", { process: "five" })("start"))).toBe(paneId);
  });

  test(`on ${store}, the agent that has been gone for longest gives way at agents_max`, async ({ scope }) => {
    const fleet = await startFleet(scope, store, { agents_max: 3 });
    const status = (paneId, state) => fleet.client.setStatus({ paneId, state });
    await fleet.post("oldest", { kind: "question" });
    await status("oldest", "left");
    await expect.poll(Date.now).toBeGreaterThan((await fleet.agent("oldest")).lastSeenMs);
    await status("later", "left");
    await status("here", "idle");

    await status("new", "working");
    await fleet.service.restart();

    expect((await fleet.agents()).map(({ paneId }) => paneId)).toEqual(["here", "later", "new"]);
    expect(await fleet.questions()).toEqual([]);
    await status("newer", "working");
    await expect(status("newest", "working")).rejects.toMatchObject({ metadata: { row: "agents_max" } });
  });
}

test("an agent that claims or works after saying that it is done is working", async ({ scope }) => {
  const fleet = await startFleet(scope);
  const report = fleet.run("one", { paneId: "w1" });
  await report("prompt");
  await fleet.post("w1", { kind: "task-done" });
  expect((await report("call")).agent.state).toBe("done");
  await fleet.client.claim({ paneId: "w1", name: "next" });
  expect((await fleet.agent("w1")).state).toBe("working");
  await fleet.post("w1", { kind: "task-done" });
  expect((await report("tool")).agent.state).toBe("working");
});

test("an agent whose pulse stops is found dead, and is back with its next pulse", async ({ scope }) => {
  const fleet = await startFleet(scope, "embedded", { dead_after_ms: 1000 });
  const [report, unpulsed] = [fleet.run("one", { paneId: "w1" }), fleet.run("two", { paneId: "w2" })];
  expect(await report("pulse")).toMatchObject({ pulseMs: 250 });
  expect(await fleet.agents()).toEqual([]);
  await Promise.all([report("prompt"), unpulsed("prompt")]);
  await report("pulse");
  await fleet.client.claim({ paneId: "w1", name: "task" });

  await expect.poll(fleet.needs).toEqual(["died w1: "]);
  expect([await fleet.claims(), (await fleet.agent("w2")).state]).toEqual([[], "working"]);

  expect(await report("pulse")).toMatchObject({ agent: { state: "working" }, claims: [{ name: "task" }] });
});

test("setting a dead agent's status ends its need, and its claims for good", async ({ scope }) => {
  const fleet = await startFleet(scope);
  const report = fleet.run("one", { paneId: "w1" });
  await report("prompt");
  await fleet.client.claim({ paneId: "w1", name: "task" });
  await report("died");

  await fleet.client.setStatus({ paneId: "w1", state: "left" });

  expect(await fleet.needs()).toEqual([]);
  expect((await report("start")).claims).toEqual([]);
});

test("a report that changes nothing costs no write, and a bad one makes no session", async ({ scope }) => {
  const fleet = await startFleet(scope);
  const report = fleet.run("one");
  await expect(report("exploded")).rejects.toMatchObject({ metadata: { field: "event" } });
  await expect(fleet.client.report({ event: "start" })).rejects.toMatchObject({ reason: "INVALID_FIELD" });
  await report("end");
  expect((await fleet.client.listSessions().next()).done).toBe(true);

  await report("tool");
  await report("pulse");
  const watcher = fleet.watch({ withAgents: true });
  await watcher.caughtUp();
  for (const event of ["tool", "call", "look", "pulse"]) await report(event);
  await fleet.post("w1", {});
  await watcher.reaches(1);
  expect(watcher.frames.filter(({ agentsChanged }) => agentsChanged)).toHaveLength(2);
});

for (const _ of storesToTest("jetstream")) {
  test("reports that race on two replicas give a conversation one pane, and a post to one of them", async ({
    scope,
  }) => {
    const fleets = await startTwoFleets(scope);
    const race = (event, more) => Promise.all(range(1, 8).map((n) => fleets[n % 2].run("one")(event, more)));
    const paneIds = (await race("start")).map(({ agent }) => agent.paneId);
    expect(new Set(paneIds).size).toBe(1);
    await fleets[0].post("lead", { toPaneId: paneIds[0] });

    expect((await race("tool", { holdMs: 30_000 })).flatMap(({ posts }) => posts)).toHaveLength(1);
    await fleets[1].client.markRead({ paneId: paneIds[0], ordinal: 0 });
    expect((await race("tool", { holdMs: 30_000 })).flatMap(({ posts }) => posts)).toHaveLength(1);
  });

  test("a pulse to one replica keeps an agent alive on the other", async ({ scope }) => {
    const [near, far] = await startTwoFleets(scope, { dead_after_ms: 3000 });
    const [alive, doomed] = [near.run("one", { paneId: "alive" }), near.run("two", { paneId: "doomed" })];
    for (const event of ["prompt", "pulse"]) for (const report of [alive, doomed]) await report(event);

    await expect.poll(() => alive("pulse").then(() => far.needs())).toEqual(["died doomed: "]);

    expect((await far.events()).filter(({ kind }) => kind === "died")).toMatchObject([{ paneId: "doomed" }]);
  });
}

test("agents that were only out of reach come back to their blocks and prompts", async ({ scope }) => {
  const fleet = await startFleet(scope);
  const [asking, prompted] = [fleet.run("one", { paneId: "w1" }), fleet.run("two", { paneId: "w2" })];
  await asking("prompt");
  await fleet.post("w1", { kind: "blocked", text: "No disk." });
  await asking("stop");
  await prompted("permission", { note: "rm -r build" });
  await Promise.all([asking("died"), prompted("disconnect")]);
  await fleet.service.restart();

  await Promise.all([asking("pulse"), prompted("pulse")]);

  expect(await fleet.needs()).toEqual(["question w1: No disk.", "blocked w2: rm -r build"]);
});

test("a lost agent that comes back does not share the pane and the claims that another has taken over", async ({
  scope,
}) => {
  const fleet = await startFleet(scope);
  const [first, second] = [fleet.run("one"), fleet.run("two")];
  const { paneId } = (await first("prompt")).agent;
  await fleet.client.claim({ paneId, name: "task" });
  await first("disconnect");
  await second("start");

  expect(await first("tool")).toMatchObject({ arrived: true, claims: [] });
  expect(await second("prompt")).toMatchObject({ agent: { paneId }, claims: [{ name: "task" }] });
});

test("a restart does not forget that an agent in a long turn has been seen", async ({ scope }) => {
  const fleet = await startFleet(scope, "embedded", { silent_after_ms: 200 });
  const report = fleet.run("one", { paneId: "w1" });
  await report("prompt");
  await expect.poll(fleet.needs).toEqual(["silent w1: "]);
  const beforeMs = Date.now();

  await report("tool");
  await fleet.service.restart();

  expect((await fleet.agent("w1")).lastSeenMs).toBeGreaterThanOrEqual(beforeMs);
});
