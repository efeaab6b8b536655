import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { HOOK_ENTRIES } from "../../packages/cli/src/agent/hook-entries.js";
import { fleetOn, sharedFleets } from "../mcp/support.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { claimsOf, contextOf, HOOK, isRunning, startProgram } from "./stand-in.js";

const newFleet = sharedFleets({ wakes_max: 2, wake_retry_ms: 200 });
const ANN = { env: { POSTROOM_PANE: "ann" } };
const QUIET = { code: 0, stdout: "", stderr: "" };
const WOKEN = { code: 2, stdout: "", stderr: expect.stringMatching(/^Postroom has new posts/) };
const hello = (fleet) => fleet.post("hello", { toPaneId: "ann" });
const stateOf = (program) => async () => (await program.agent()).state;

/** Starts two waiters, and gives the later once it has ended the earlier. So it is known to be waiting. */
async function waiting(program, name = "Stop", options = {}) {
  const waiters = [program.arm(name, {}, options), program.arm(name, {}, options)];
  const earlier = await Promise.race(waiters.map((waiter) => waiter.ended.then(() => waiter)));
  expect(await earlier.ended).toEqual(QUIET);
  return waiters.find((waiter) => waiter !== earlier);
}

test("a pane has one waiter, whose nudge has no text of others and marks nothing read", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await ann.fire("Stop");
  const waiter = await waiting(ann);

  await hello(fleet);

  expect(await waiter.ended).toEqual(WOKEN);
  expect((await waiter.ended).stderr).not.toContain("hello");
  expect(await ann.agent()).toMatchObject({ state: "idle", unread: 1 });
  expect(contextOf(await ann.fire("UserPromptSubmit", { prompt: "<task-notification>" }))).toContain(
    "> hello",
  );
});

test("an agent that was never prompted is woken for what waited for it", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await hello(fleet);

  const waiter = ann.arm("SessionStart", { source: "startup" });

  expect(contextOf(await ann.fire("SessionStart", { source: "startup" }))).toMatch(/1 unread\.$/);
  expect(await waiter.ended).toEqual(WOKEN);
});

test("turns that no person began do not renew an agent's wake-ups", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  const goesOn = async (prompt) => {
    await ann.fire("UserPromptSubmit", { prompt });
    await hello(fleet);
    return (await ann.fire("Stop")) !== undefined;
  };

  for (const expected of [true, true, false]) expect(await goesOn("<task-notification>\n")).toBe(expected);
  expect(await goesOn("Carry on.")).toBe(true);
});

test("a waiter never holds up a run with no terminal, and ends with its session", async ({ scope }) => {
  const ann = startProgram(scope, newFleet(scope), "claude");
  await ann.fire("Stop");
  expect(await ann.arm("Stop", {}, { env: { CLAUDE_CODE_SESSION_ATTENDED: "0" } }).ended).toEqual(QUIET);

  const waiter = await waiting(ann);
  await ann.fire("SessionEnd");
  expect(await waiter.ended).toEqual(QUIET);
});

test("when its agent is killed, a waiter tells the board and ends", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "other", ANN);
  await ann.fire("UserPromptSubmit");
  await fleet.board.claim({ session: fleet.session, paneId: "ann", name: "cart.ts" });
  const pid = await (await waiting(ann)).pid;

  await ann.kill();

  await expect.poll(() => isRunning(pid)).toBe(false);
  expect([await ann.agent(), await claimsOf(fleet)]).toMatchObject([{ state: "left", died: true }, []]);
});

test("of two waiters that start in the same millisecond, one ends", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  const clock = join(ann.home, "clock.cjs");
  writeFileSync(clock, `Date.now = () => ${Date.now()}; process.uptime = () => 1;`);
  await ann.fire("Stop");

  const waiter = await waiting(ann, "Stop", { env: { NODE_OPTIONS: `--require "${clock}"` } });

  await hello(fleet);
  expect(await waiter.ended).toEqual(WOKEN);
});

test("the hook and the waiter of a program that died as they started do not bring it back", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await ann.fire("UserPromptSubmit");
  const waiter = await waiting(ann);
  const env = { CLAUDE_PID: (await ann.agent()).process.split("@")[0] };
  await ann.kill();
  await expect.poll(async () => isRunning(await waiter.pid)).toBe(false);

  const orphans = startProgram(scope, fleet, "claude", { ...ANN, cwd: ann.cwd }).converse(ann.conversation);
  await orphans.fire("PostToolUse", { tool_name: "Bash" }, { env });

  expect(await orphans.arm("Stop", {}, { env }).ended).toEqual(QUIET);
  expect(await fleet.agents()).toMatchObject([{ state: "left", died: true }]);
});

test("Claude Code is working once a permission is granted, and idle after Esc, with no event", async ({
  scope,
}) => {
  const ann = startProgram(scope, newFleet(scope), "claude");
  await ann.fire("PermissionRequest", { tool_name: "Bash" });
  await waiting(ann);

  ann.setStatus("busy");
  await expect.poll(stateOf(ann)).toBe("working");
  for (const status of ["idle", "shell"]) {
    await ann.fire("SubagentStart", { agent_id: "interrupted" });
    ann.setStatus(status);
    await expect.poll(stateOf(ann)).toBe("idle");
  }
});

test("Codex is nudged through its queue, once, and again only if that failed", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "codex", ANN);
  const log = join(ann.home, "log");
  const failsOnce = `#!/bin/sh\n[ -e '${log}' ]; known=$?\necho "$@" >> '${log}'\nexit $known\n`;
  writeFileSync(join(ann.home, "codex"), failsOnce, { mode: 0o755 });
  await ann.fire("Stop");
  ann.arm("Stop");

  await hello(fleet);

  await expect.poll(() => existsSync(log) && readFileSync(log, "utf8").split("\n").length).toBe(3);
  await expect
    .poll(async () => (await fleet.board.listNeeds({ session: fleet.session }).next()).value?.kind)
    .toBe("unread");
  const [first, ...later] = readFileSync(log, "utf8").trim().split("\n");
  expect(first).toMatch(`queue --thread ${ann.conversation} --message Postroom has new posts`);
  expect(later).toEqual([first]);
});

test("the waiter that is set up for Codex uses its queue, even if no field of the event shows Codex", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "other", ANN);
  const log = join(ann.home, "log");
  writeFileSync(join(ann.home, "codex"), `#!/bin/sh\necho "$@" >> '${log}'\n`, { mode: 0o755 });
  const { flags } = HOOK_ENTRIES.codex.findLast((entry) => entry.flags);
  await ann.fire("Stop");
  ann.spawn([...HOOK, ...flags], JSON.stringify({ hook_event_name: "Stop", session_id: ann.conversation }));

  await hello(fleet);

  await expect.poll(() => existsSync(log) && readFileSync(log, "utf8")).toMatch(/^queue --thread/);
});

test("waiters ride out a board that is away, do not pile up, and tell it of the Stop that it missed", async ({
  scope,
}) => {
  const service = await startService(scope, "board");
  const fleet = fleetOn(scope, service);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await ann.fire("UserPromptSubmit");
  const first = await waiting(ann);

  await service.child.kill();
  const last = await waiting(ann);
  expect(await first.ended).toEqual(QUIET);
  await service.restart();

  await expect.poll(stateOf(ann)).toBe("idle");
  await hello(fleet);
  expect(await last.ended).toEqual(WOKEN);
  expect(readdirSync(ann.home)).toEqual([]);
});

test("an agent that starts before the board does gets a pane, and can be woken", async ({ scope }) => {
  const service = await startService(scope, "board");
  const fleet = fleetOn(scope, service);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await service.child.kill();
  const waiter = await waiting(ann, "SessionStart");

  await service.restart();
  await hello(fleet);

  expect(await waiter.ended).toEqual(WOKEN);
});
