import { expect } from "vitest";
import { storesToTest } from "../support/broker-use.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startFleet, startTwoFleets } from "./fleet.js";

async function idleAgent(fleet, paneId) {
  const report = fleet.run(paneId, { paneId });
  await report("start");
  let waiters = 0;
  return {
    report,
    /** As a new waiter's first call. */
    awaitWake: (waitMs = 0) => fleet.client.awaitWake({ paneId, waiter: ++waiters, waitMs }),
    /** Begins a turn, reads what the hook is given, and returns that. */
    async read(event) {
      const { posts } = await report(event, { holdMs: 30_000 });
      await fleet.client.markRead({ paneId, ordinal: posts.at(-1)?.ordinal ?? 0 });
      return posts;
    },
  };
}

test("a post wakes an agent only once its turn is over, and the nudge marks nothing read", async ({
  scope,
}) => {
  const fleet = await startFleet(scope);
  const { report, awaitWake } = await idleAgent(fleet, "a");
  const waiting = awaitWake(10_000);
  await fleet.post("b", { toPaneId: "a" });
  expect(await waiting).toEqual({ wake: true, over: false, unread: 1 });

  await report("prompt");
  expect((await awaitWake()).wake).toBe(false);
  const again = awaitWake(10_000);
  await report("stop");
  expect(await again).toMatchObject({ wake: true, unread: 1 });
});

test("a later waiter ends the earlier, and so does the end of the conversation", async ({ scope }) => {
  const { report, awaitWake } = await idleAgent(await startFleet(scope), "a");
  const [first, second] = [awaitWake(10_000), awaitWake(10_000)];
  expect(await first).toMatchObject({ over: true, wake: false });
  await report("end");
  expect(await second).toMatchObject({ over: true, wake: false });
});

test("a nudge that starts no turn is repeated, until a person is needed", async ({ scope }) => {
  const fleet = await startFleet(scope, "embedded", { wake_retry_ms: 50, wakes_max: 2 });
  await idleAgent(fleet, "a");
  await fleet.post("person:dana", { toPaneId: "a" });

  const wakes = [];
  for (const _ of range(1, 4))
    wakes.push((await fleet.client.awaitWake({ paneId: "a", waiter: 1, waitMs: 10_000 })).wake);

  expect([wakes, await fleet.needs()]).toEqual([[true, true, true, false], ["unread a: "]]);
});

test("two agents cannot wake each other for ever, and a person's word lets them go on", async ({ scope }) => {
  const fleet = await startFleet(scope, "embedded", { wakes_max: 3 });
  const agents = { a: await idleAgent(fleet, "a"), b: await idleAgent(fleet, "b") };
  const rally = async () => {
    for (let turns = 0; turns < 20; turns++) {
      const [name, other] = turns % 2 ? ["b", "a"] : ["a", "b"];
      if (!(await agents[name].awaitWake()).wake) return turns;
      await agents[name].read("prompt");
      await fleet.post(name, { toPaneId: other });
      await agents[name].read("stop");
    }
  };
  await fleet.post("b", { toPaneId: "a" });
  await agents.b.report("stop");

  expect([await rally(), await fleet.needs()]).toEqual([6, ["unread a: "]]);
  await fleet.service.restart();
  expect(await rally()).toBe(0);

  await fleet.post("person:dana", { toPaneId: "a" });
  expect(await rally()).toBe(1);
  expect(await fleet.needs()).toEqual(["unread b: "]);
});

test("going on at the end of a turn counts as a wake-up, for each sender apart", async ({ scope }) => {
  const fleet = await startFleet(scope, "embedded", { wakes_max: 2 });
  const { read } = await idleAgent(fleet, "a");
  await read("prompt");
  const goesOnFor = async (sender) => {
    await fleet.post(sender, { toPaneId: "a" });
    return [(await read("stop")).length, (await fleet.agent("a")).state];
  };

  expect([await goesOnFor("b"), await goesOnFor("b"), await goesOnFor("b"), await goesOnFor("c")]).toEqual([
    [1, "working"],
    [1, "working"],
    [0, "idle"],
    [2, "working"],
  ]);
});

for (const _ of storesToTest("jetstream")) {
  test("of waiters on two replicas, one wakes the agent", async ({ scope }) => {
    const fleets = await startTwoFleets(scope);
    await idleAgent(fleets[0], "a");
    await fleets[0].post("b", { toPaneId: "a" });

    const answers = await Promise.all(
      range(1, 6).map((n) => fleets[n % 2].client.awaitWake({ paneId: "a", waiter: 1 })),
    );

    expect(answers.filter(({ wake }) => wake)).toHaveLength(1);
  });
}

test("a pane's new process is woken although its clock is behind the last one's", async ({ scope }) => {
  const fleet = await startFleet(scope);
  const { report } = await idleAgent(fleet, "a");
  await fleet.client.awaitWake({ paneId: "a", waiter: 2000 });
  await report("start", { host: "there", process: "another" });
  await fleet.post("b", { toPaneId: "a" });

  expect(await fleet.client.awaitWake({ paneId: "a", waiter: 1000 })).toMatchObject({ wake: true });
});

test("an idle agent that nothing wakes for a post needs a person", async ({ scope }) => {
  const fleet = await startFleet(scope, "embedded", { silent_after_ms: 200 });
  const { read } = await idleAgent(fleet, "a");
  await fleet.post("person:dana", { toPaneId: "a" });

  await expect.poll(fleet.needs).toEqual(["unread a: "]);

  await read("start");
  expect(await fleet.needs()).toEqual([]);
});
