import { expect } from "vitest";
import { test } from "../support/test.js";
import { numbersIn, sharedFleets } from "./support.js";

const newFleet = sharedFleets();

async function fleetWith(scope, states) {
  const fleet = newFleet(scope);
  const { board, session } = fleet;
  for (const [paneId, state] of Object.entries(states)) await board.setStatus({ session, paneId, state });
  const inboxOf = async (paneId) => (await board.getInbox({ session, paneId })).posts.map(({ text }) => text);
  return { ...fleet, inboxOf };
}

test("a post or reply reaches several names, human and all", async ({ scope }) => {
  const fleet = await fleetWith(scope, { bob: "idle", cal: "idle", dee: "idle" });
  const { call } = await fleet.mcp("ann");

  expect(await call("post", { text: "commas", to: "bob, cal" })).toBe("Posted #1 to bob, cal.");
  expect(await call("post", { text: "list", to: ["cal", "human"] })).toBe("Posted #2 to cal, human.");
  expect(await call("post", { text: "all", to: "all" })).toBe("Posted #3 to all.");
  expect(await call("post", { text: "human", to: "human" })).toBe("Posted #4 to human.");
  expect(await call("reply", { post: 1, text: "again" })).toBe("Posted #5 to bob, cal, in reply to #1.");
  expect(await call("reply", { post: 4, text: "on", to: "dee" })).toBe("Posted #6 to dee, in reply to #4.");

  expect(await Promise.all(["bob", "cal", "dee", "human"].map(fleet.inboxOf))).toEqual([
    ["commas", "all", "again"],
    ["commas", "list", "all", "again"],
    ["all", "on"],
    ["list", "human"],
  ]);
  expect(numbersIn(await call("catch_up", { to: "cal" }))).toEqual([1, 2, 5]);
  expect(numbersIn(await call("catch_up", { to: "human" }))).toEqual([2, 4]);
});

test("a name that is unknown, has left or fits several is refused with the names that exist", async ({
  scope,
}) => {
  const fleet = await fleetWith(scope, { "shop-1a": "idle", "shop-2b": "idle" });
  await fleet.post("bye", { paneId: "old", persona: "old" });
  await fleet.board.setStatus({ session: fleet.session, paneId: "old", state: "left" });
  const { call, fail } = await fleet.mcp("ann");
  const names = "The names are shop-1a, shop-2b, human and all.";

  expect(await fail("post", { text: "x", to: "shop-1a, bob" })).toBe(
    `Not posted. Nobody is called bob. ${names}`,
  );
  expect(await fail("ask", { text: "x", to: "old" })).toBe(`Not posted. old has left. ${names}`);
  expect(await fail("reply", { post: 1, text: "x", to: "shop" })).toMatch(/could be shop-1a, shop-2b/);
  expect(await fleet.posts()).toHaveLength(1);
  expect(await call("reply", { post: 1, text: "x" })).toMatch(/^Posted #2.*\nold has left/);
});

test("an order that one run of a persona has read does not come to the next", async ({ scope }) => {
  const fleet = newFleet(scope);
  const run = (id) =>
    fleet.mcp(undefined, { env: { POSTROOM_PERSONA: "tester", CLAUDE_CODE_SESSION_ID: id } });
  const first = await run("one");
  await first.call("who");
  await fleet.post("Run the tests.", { toPersona: "tester" });
  expect(await first.call("inbox")).toMatch(/> Run the tests\./);
  await first.client.close();
  const [{ paneId }] = (await fleet.agents()).filter(({ persona }) => persona === "tester");
  await fleet.board.setStatus({ session: fleet.session, paneId, state: "left" });

  expect(await (await run("two")).call("inbox")).toBe("No unread posts.");
  expect((await fleet.agents()).filter(({ persona }) => persona === "tester")).toHaveLength(2);
});
