import { expect } from "vitest";
import { test } from "../support/test.js";
import { startFleet } from "./fleet.js";
import { DURABLE_STORES } from "./support.js";

for (const store of DURABLE_STORES) {
  test(`on ${store}, "all" is the sender's project as it is then, and "human" is every person`, async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, store);
    const start = (paneId, project) => fleet.run(paneId, { paneId, project })("start");
    for (const paneId of ["a", "b", "gone"]) await start(paneId, "shop");
    await start("other", "blog");
    await fleet.run("gone", { paneId: "gone" })("end");
    await fleet.post("dana", { person: true, text: "from a person", toPersona: "ALL" });
    await fleet.post("a", { text: "for all", toPersona: "all" });
    await fleet.post("a", { text: "for human", toPersona: "human" });
    await fleet.post("a", { text: "for several", toPaneIds: ["b", "other", "human", "b"] });
    await start("late", "shop");
    await fleet.service.restart();

    const panes = ["a", "b", "other", "gone", "late", "dana", "human"];
    expect(
      Object.fromEntries(await Promise.all(panes.map(async (id) => [id, await fleet.inbox(id)]))),
    ).toEqual({
      a: ["from a person"],
      b: ["from a person", "for all", "for several"],
      other: ["from a person", "for several"],
      gone: [],
      late: [],
      dana: ["for human", "for several"],
      human: ["for human", "for several"],
    });
  });
}

test("too many recipients are refused", async ({ scope }) => {
  const { post } = await startFleet(scope);

  await expect(post("a", { toPaneIds: Array(1026).fill("") })).rejects.toMatchObject({
    metadata: { field: "to_pane_ids", row: "field_bytes_max" },
  });
});

test("a post for a persona waits for its first bearer, and is not given again to a later one", async ({
  scope,
}) => {
  const fleet = await startFleet(scope);
  const start = async (conversation) =>
    (await fleet.run(conversation, { persona: "tester" })("start")).agent.paneId;
  const order = await fleet.post("lead", { text: "first order", toPersona: "Tester" });
  const first = await start("one");
  expect(await fleet.inbox(first)).toEqual(["first order"]);
  await fleet.client.markRead({ paneId: first, ordinal: order });
  await fleet.run("one", { persona: "tester" })("end");
  await fleet.post("lead", { text: "second order", toPersona: "tester" });

  const second = await start("two");
  await fleet.client.register({ paneId: "third", persona: "tester" });
  await fleet.client.setStatus({ paneId: "fourth", persona: "tester", state: "idle" });
  await fleet.service.restart();

  for (const paneId of [second, "third", "fourth"]) {
    expect(await fleet.inbox(paneId)).toEqual(["second order"]);
    expect((await fleet.agent(paneId)).unread).toBe(1);
  }
});

test("a wait for an inbox ends when the pane takes a persona that has a post", async ({ scope }) => {
  const { client, post } = await startFleet(scope);
  await post("lead", { toPersona: "tester" });
  const waiting = client.getInbox({ paneId: "w1", waitMs: 60_000 });

  await client.setStatus({ paneId: "w1", persona: "tester", state: "idle" });

  expect((await waiting).posts).toHaveLength(1);
});

test("a peek at a silent agent's inbox leaves it silent", async ({ scope }) => {
  const { post, agent, inbox } = await startFleet(scope, "embedded", { silent_after_ms: 100 });
  await post("w1", {});
  await expect.poll(() => agent("w1")).toMatchObject({ silent: true });
  const before = await agent("w1");

  await inbox("w1");

  expect(await agent("w1")).toMatchObject({ silent: true, lastSeenMs: before.lastSeenMs });
});
