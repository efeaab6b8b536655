import { spawn } from "node:child_process";
import { expect } from "vitest";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";
import { PATIENT, sharedFleets } from "./support.js";

const newFleet = sharedFleets();
const newHastyFleet = sharedFleets({ dead_after_ms: 2000 });

const CODEX = { name: "codex-mcp-client" };
const asClaude = (id, more) => ({ name: "claude-code", env: { CLAUDE_CODE_SESSION_ID: id, ...more } });
const inThread = (sessionId, threadId = sessionId) => ({ _meta: { sessionId, threadId } });
const nameIn = (who) => /^You are (\S+)\./.exec(who)[1];
const becomes = (fleet, paneId, fields) => expect.poll(() => fleet.agent(paneId)).toMatchObject(fields);

test("one server gives each of Codex's conversations its own pane, inbox and retries", async ({ scope }) => {
  const fleet = newFleet(scope);
  const { call, client } = await fleet.mcp(undefined, CODEX);
  const [first, second] = [inThread("t1"), { _meta: { threadId: "t2" } }];
  const [one, two] = [nameIn(await call("who", {}, first)), nameIn(await call("who", {}, second))];
  await fleet.post("for one", { toPaneId: one });

  expect(await call("inbox", {}, second)).toBe("No unread posts.");
  expect(await call("inbox", {}, first)).toMatch(/> for one/);
  expect(await call("ask", { text: "Go?", wait_seconds: 0 }, first)).toMatch(/Asked as #2/);
  expect(await call("ask", { text: "Go?", wait_seconds: 0 }, second)).toMatch(/Asked as #3/);

  await client.close();
  for (const paneId of [one, two]) await becomes(fleet, paneId, { state: "left", died: false });
});

test.for([
  { program: "Codex", server: CODEX, own: inThread("t1"), its: inThread("t1", "t9"), mark: {} },
  { program: "Claude Code", server: asClaude("c1"), own: {}, its: {}, mark: { postroom_subagent: "a9" } },
])(
  "a subagent of $program leaves its parent's inbox and state alone",
  async ({ server, own, its, mark }, { scope }) => {
    const fleet = newFleet(scope);
    const { call, fail } = await fleet.mcp("ann", server);
    await call("set_status", { state: "blocked", note: "on CI" }, own);
    await fleet.post("for the parent", { toPaneId: "ann" });
    const ask = () => call("ask", { text: "Go?", wait_seconds: 0, ...mark }, its);

    expect(await fail("inbox", mark, its)).toMatch(/subagent has no inbox/);
    expect(await fail("set_status", { state: "done", ...mark }, its)).toMatch(/subagent has no state/);
    expect(await call("post", { text: "found it", kind: "task-done", ...mark }, its)).toBe("Posted #2.");
    expect(await ask()).toMatch(/Asked as #3/);
    await fleet.post("Go.", { threadId: (await fleet.posts())[2].threadKey, answers: true });
    const answered = await ask();

    expect(answered).toMatch(/#3 has an answer.*> Go\.$/s);
    expect(answered).not.toMatch(/for the parent/);
    expect(await fleet.agent("ann")).toMatchObject({ state: "blocked", note: "on CI", readOrdinal: 0 });
    expect(await call("catch_up", {}, own)).toMatch(/#2 from you \(a subagent\)/);
  },
);

test("a child run, a subagent's server and one that is only listed all end without ending the parent", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const parent = await fleet.mcp("ann", CODEX);
  await parent.call("claim", { name: "lexer" }, inThread("t1"));
  await fleet.post("for the parent", { toPaneId: "ann" });
  const others = await Promise.all([1, 2, 3].map(() => fleet.mcp("ann", CODEX)));
  const [child, subagent, listed] = others;

  expect(await child.call("inbox", {}, inThread("t2"))).toBe("No unread posts.");
  expect(await subagent.call("who", {}, inThread("t1", "t9"))).toMatch(/^You are a subagent of ann\./);
  await listed.client.listTools();
  await Promise.all(others.map(({ client }) => client.close()));

  expect(await parent.call("who", {}, inThread("t1"))).toMatch(
    /ann \(you\): working.*1 unread, holds "lexer"$/m,
  );
  expect(await parent.call("release", { name: "lexer" }, inThread("t1"))).toMatch(/^Released/);
  const events = fleet.board.listEvents({ session: fleet.session });
  for await (const { paneId, kind } of events) expect([paneId, kind]).not.toEqual(["ann", "left"]);
});

test("a client that inherited Claude Code's variables from its shell is not that conversation", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  await (await fleet.mcp(undefined, asClaude("c1"))).call("who");
  const other = await fleet.mcp("tool", { env: { CLAUDE_CODE_SESSION_ID: "c1", CLAUDE_PID: "1" } });

  await other.call("who");

  expect(await fleet.agent("tool")).toMatchObject({ program: "" });
});

test("a server's end frees its claims, and an agent that comes back is told what is its own again", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const { call, client } = await fleet.mcp("ann");
  for (const name of ["lexer", "parser"]) await call("claim", { name });

  await client.close();

  await becomes(fleet, "ann", { state: "left", died: false });
  const { project } = await fleet.agent("ann");
  await fleet.board.claim({ session: fleet.session, project, paneId: "bob", name: "lexer" });
  expect(await (await fleet.mcp("ann")).call("catch_up")).toMatch(/You are ann.*\nYou hold "parser"\./);
});

test("an agent whose program is killed has died, and who says so", async ({ scope }) => {
  const fleet = newFleet(scope);
  const program = `
    const server = require("node:child_process").spawn(process.execPath, process.argv.slice(1));
    const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\\n");
    const clientInfo = { name: "test", version: "1" };
    send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
    send({ id: 2, method: "tools/call", params: { name: "post", arguments: { text: "here" } } });`;
  const args = ["-e", program, postroomBin, "mcp", "--persona", "ann", ...PATIENT];
  const agent = spawn(process.execPath, args, { env: fleet.env, stdio: "ignore" });
  scope.defer(() => agent.kill("SIGKILL"));
  await expect.poll(fleet.posts).toHaveLength(1);

  agent.kill("SIGKILL");

  await becomes(fleet, (await fleet.posts())[0].paneId, { died: true });
  expect(await (await fleet.mcp("bob")).call("who")).toMatch(/- ann \(pane ann-\w+\): died \d+s ago/);
});

test("pulses keep an agent alive without a call, and one whose pulses stop has died", async ({ scope }) => {
  const fleet = newHastyFleet(scope);
  const [ann, bob] = await Promise.all([fleet.mcp("ann"), fleet.mcp("bob")]);
  await ann.call("who");
  await bob.call("who");
  await bob.call("who");

  process.kill(bob.client.transport.pid, "SIGKILL");

  await becomes(fleet, "bob", { died: true });
  expect(await fleet.agent("ann")).toMatchObject({ state: "working" });
});
