import { expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { spawnPostroom } from "../cli/support.js";
import { range } from "../support/range.js";
import { postroomBin, Service } from "../support/service.js";
import { test } from "../support/test.js";
import { numbersIn, sharedFleets, startMcp } from "./support.js";

const newFleet = sharedFleets();

async function answer(fleet, question, text) {
  const { threadKey } = (await fleet.posts())[question - 1];
  return fleet.post(text, { threadId: threadKey, toPaneId: "ann", replyTo: question, answers: true });
}

const becomes = (fleet, state) => expect.poll(async () => (await fleet.agent("ann"))?.state).toBe(state);

test("a question outlives its wait, is not posted twice, and only its own answer frees the agent", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const { call } = await fleet.mcp("ann");
  await call("post", { text: "an older thread" });

  expect(await call("ask", { text: "Which port?", wait_seconds: 0.05 })).toMatch(
    /#2\. No answer.*\n.*call inbox/,
  );
  expect(await call("ask", { text: "Which port?", wait_seconds: 0 })).toMatch(/Asked as #2/);
  await answer(fleet, 1, "not the answer");
  expect(await call("inbox")).toMatch(/You still show as blocked/);
  expect(await fleet.agent("ann")).toMatchObject({ state: "blocked", note: "Which port?", unread: 0 });

  const waiting = call("inbox", { wait_seconds: 600 });
  await answer(fleet, 2, "8080");
  expect(await waiting).toMatch(/> 8080\nYour question is answered/);
  expect(await fleet.agent("ann")).toMatchObject({ state: "working", readOrdinal: 4 });
});

test("the same words are a new question once the first answer has been read", async ({ scope }) => {
  const fleet = newFleet(scope);
  const { call } = await fleet.mcp("ann");
  const ask = () => call("ask", { text: "May I deploy?", wait_seconds: 0 });
  await ask();
  await answer(fleet, 1, "Yes.");
  expect(await call("inbox")).toMatch(/> Yes\./);

  expect(await ask()).toMatch(/Asked as #3\. No answer/);
  await answer(fleet, 3, "No.");
  expect(await ask()).toMatch(/#3 has an answer.*> No\./s);
});

test.for([
  { earlier: 2, shown: [4, 1, 2], after: { readOrdinal: 4, unread: 0 } },
  { earlier: 5, shown: [7, 1, 2, 3], after: { readOrdinal: 3, unread: 3 } },
])(
  "an answer after $earlier unread posts marks none read unseen",
  async ({ earlier, shown, after }, { scope }) => {
    const fleet = newFleet(scope);
    for (const _ of range(1, earlier)) await fleet.post("x".repeat(2000), { toPaneId: "ann" });
    const asking = (await fleet.mcp("ann")).call("ask", { text: "Go?" });
    await becomes(fleet, "blocked");

    await answer(fleet, earlier + 1, "Go.");

    expect(numbersIn(await asking)).toEqual(shown);
    expect(await fleet.agent("ann")).toMatchObject({ state: "working", ...after });
  },
);

test("a cancelled wait takes nothing from the inbox", async ({ scope }) => {
  const fleet = newFleet(scope);
  const { call } = await fleet.mcp("ann");
  const cancel = new AbortController();
  const waits = [
    call("inbox", { wait_seconds: 50 }, { signal: cancel.signal }),
    call("ask", { text: "Go?" }, { signal: cancel.signal }),
  ];
  await becomes(fleet, "blocked");

  cancel.abort();
  await Promise.all(waits.map((wait) => expect(wait).rejects.toThrow()));
  await call("who");
  await answer(fleet, 1, "Go.");

  expect(await call("who")).toMatch(/ann \(you\): blocked.*1 unread/);
  expect(await call("inbox")).toMatch(/> Go\./);
});

test("the server prints only protocol, and exits when its input closes during a wait", async ({ scope }) => {
  const fleet = newFleet(scope);
  const child = spawnPostroom(scope, ["mcp", "--pane", "ann"], { env: fleet.env });
  const send = (message) => child.process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "test", version: "1" };
  send({
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo },
  });
  child.process.stdin.write("not JSON\n");
  send({ id: 2, method: "tools/call", params: { name: "ask", arguments: { text: "Go?" } } });
  await becomes(fleet, "blocked");

  child.process.stdin.end();

  expect(await child.exited).toBe(0);
  expect(JSON.parse(child.stdout)).toMatchObject({ id: 1, result: { serverInfo: { name: "postroom" } } });
});

test("a board that is away is a tool error that says what to do, until it is back", async ({ scope }) => {
  const service = await Service.create(scope, "board");
  const args = [postroomBin, "mcp", "--timeout", "1"];
  const { call, fail } = await startMcp(scope, { POSTROOM_BOARD_ADDRESS: service.address }, { args });

  expect(await fail("ask", { text: "Go?" })).toMatch(/cannot be reached.*\n.*postroom serve/);

  await service.start();
  await expect.poll(() => call("post", { text: "back" }).catch(String)).toBe("Posted #1.");
});

test("a token that may only read serves the tools that read, and the others say what is needed", async ({
  scope,
}) => {
  const { address, tokens } = await startGuarded(scope, "board", { viewer: ["look", "default"] });
  const env = { POSTROOM_BOARD_ADDRESS: address };
  const [viewer, stranger] = await Promise.all([
    startMcp(scope, { ...env, POSTROOM_TOKEN: tokens.viewer }),
    startMcp(scope, env),
  ]);

  expect(await viewer.call("catch_up")).toBe("No posts match.");
  expect(await viewer.call("who")).toMatch(/^Agents on the board default: 0/);
  expect(await viewer.call("tasks")).toBe("Your project has no tasks.");
  expect(await viewer.fail("post", { text: "x" })).toMatch(/FORBIDDEN.*POSTROOM_TOKEN that may write/);
  expect(await stranger.fail("who")).toMatch(/UNAUTHENTICATED.*POSTROOM_TOKEN/);
});
