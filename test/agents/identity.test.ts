import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isAlive } from "@postroom/client/agent/identity";
import { expect } from "vitest";
import { sharedFleets } from "../mcp/support.js";
import { Child } from "../support/child.js";
import { test } from "../support/test.js";
import { claimsOf, contextOf, HOOK, isRunning, repository, startProgram } from "./stand-in.js";

const newFleet = sharedFleets();
const idsOf = async (fleet) => (await fleet.agents()).filter(({ host }) => host).map(({ paneId }) => paneId);
const paneIn = (output) => /^You are (\S+)/.exec(contextOf(output))[1];

/** Starts a conversation, has it claim `name`, and gives its pane. */
async function begin(fleet, conversation, name = "cart.ts") {
  const paneId = paneIn(await conversation.fire("SessionStart", { source: "startup" }));
  await fleet.board.claim({ session: fleet.session, paneId, name });
  return paneId;
}

/** An id like Codex's, which has the time at which it was made. */
const threadId = (ms = Date.now()) =>
  `${ms.toString(16).padStart(12, "0").replace(/^.{8}/, "$&-")}-7000-8000-000000000000`;

test("with no pane given, an agent's hook and its MCP servers are one pane, wherever it moves", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const cwd = repository(scope, "My Shop");
  mkdirSync(join(cwd, "src"));

  await fleet.hook(undefined, "SessionStart", { cwd }, { cwd });
  for (const _ of ["first", "restarted"]) await (await fleet.mcp(undefined, { cwd })).call("who");
  await fleet.hook(undefined, "PostToolUse", { cwd: join(cwd, "src"), session_id: undefined });
  await fleet.hook(undefined, "Stop", { cwd: scope.tempDir() });

  expect(await idsOf(fleet)).toEqual([expect.stringMatching(/^my-shop-[\da-f]{6}$/)]);
});

test("a pane that is given without a persona keeps the one that it registered", async ({ scope }) => {
  const fleet = newFleet(scope);
  await fleet.board.register({ session: fleet.session, paneId: "p1", persona: "architect" });

  await fleet.hook("p1", "UserPromptSubmit");

  expect(await fleet.agents()).toMatchObject([{ paneId: "p1", persona: "architect" }]);
});

test("the worktrees of a repository are one project", async ({ scope }) => {
  const fleet = newFleet(scope);
  const root = realpathSync(scope.tempDir());
  const git = (words) =>
    execFileSync("git", words.split(" "), { cwd: root, env: { PATH: process.env.PATH }, stdio: "pipe" });
  git("init shop");
  git("-C shop -c user.name=a -c user.email=a@example.com commit --allow-empty -m first");
  git("-C shop worktree add ../till");

  for (const name of ["shop", "till"])
    await startProgram(scope, fleet, "other", { cwd: join(root, name) }).fire("Stop");

  expect((await fleet.agents()).map(({ project }) => project)).toEqual(Array(2).fill(join(root, "shop")));
});

test("through any wrapper, events with no conversation are one pane, which is the program's", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const program = startProgram(scope, fleet, "other");
  const script = join(program.home, "wrapper");
  writeFileSync(script, '#!/bin/sh\nread -r event\nsaid=$(echo "$event" | "$@")\nprintf %s "$said"\n', {
    mode: 0o755,
  });
  const inNode = `child_process.spawnSync(process.argv[1], process.argv.slice(2), { stdio: "inherit" })`;

  for (const wrapper of [[], [script], [process.execPath, "-e", inNode, "--"]])
    await program.fire("PostToolUse", { session_id: undefined }, { command: [...wrapper, ...HOOK] });

  expect(await idsOf(fleet)).toEqual([(await program.agent()).paneId]);
});

test.for(["claude", "other"])(
  "%s keeps its pane and its claims through a clear, and is reminded of them",
  async (kind, { scope }) => {
    const fleet = newFleet(scope);
    const program = startProgram(scope, fleet, kind);
    const neighbour = startProgram(scope, fleet, kind, { cwd: program.cwd });
    const paneId = await begin(fleet, program);

    await program.fire("SessionEnd", { reason: "clear" });
    const other = await begin(fleet, neighbour, "till.ts");
    expect(await claimsOf(fleet)).toEqual([`${paneId} cart.ts`, `${other} till.ts`]);
    const briefing = contextOf(await program.converse().fire("SessionStart", { source: "clear" }));

    expect(briefing).toMatch(new RegExp(`You are ${paneId} .*You hold "cart.ts"`, "s"));
    expect(await idsOf(fleet)).toHaveLength(2);
  },
);

test("a process that resumes another conversation takes that one's pane, and gives up its own", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const [earlier, program] = [0, 1].map(() => startProgram(scope, fleet, "claude"));
  const paneId = await begin(fleet, earlier);
  await earlier.fire("SessionEnd", { reason: "other" });
  const givenUp = await begin(fleet, program);

  await program.fire("SessionEnd", { reason: "resume" });
  const resumed = await program.converse(earlier.conversation).fire("SessionStart", { source: "resume" });

  expect(paneIn(resumed)).toBe(paneId);
  expect([(await fleet.agent(givenUp)).state, await claimsOf(fleet)]).toEqual(["left", []]);
});

test.for([
  ["with nothing set", {}],
  ["with a pane given", { POSTROOM_PANE: "ann" }],
])("%s, an agent that is killed and started again has its inbox and its work", async ([, env], { scope }) => {
  const fleet = newFleet(scope);
  const killed = startProgram(scope, fleet, "other", { env });
  const paneId = await begin(fleet, killed);
  await killed.kill();
  await fleet.post("hello", { toPaneId: paneId });

  const again = startProgram(scope, fleet, "other", { env, cwd: killed.cwd });
  const briefing = contextOf(await again.fire("SessionStart", { source: "startup" }));
  expect(briefing).toMatch(new RegExp(`You are ${paneId} .*"cart.ts".*> hello`, "s"));

  await again.kill();
  const elsewhere = startProgram(scope, fleet, "other", { env }).converse(again.conversation);
  expect(paneIn(await elsewhere.fire("SessionStart", { source: "resume" }))).toBe(paneId);
  expect([await idsOf(fleet), await claimsOf(fleet)]).toEqual([[paneId], [`${paneId} cart.ts`]]);
});

test.for([{ POSTROOM_PANE: "ann" }, { POSTROOM_PERSONA: "ann" }])(
  "a child run that inherits %j takes nothing of its parent's",
  async (env, { scope }) => {
    const fleet = newFleet(scope);
    const parent = startProgram(scope, fleet, "claude", { env });
    await parent.fire("UserPromptSubmit");
    const { paneId } = await parent.agent();
    await fleet.board.claim({ session: fleet.session, paneId, name: "cart.ts" });
    await fleet.post("hello", { toPersona: "ann" });
    const childRun = `for (const name of ["SessionStart", "PostToolUse", "SessionEnd"]) {
      const input = JSON.stringify({ session_id: "child", hook_event_name: name });
      process.stdout.write(child_process.execFileSync(process.argv[1], process.argv.slice(2), { input }));
    }`;

    const { stdout } = await parent.spawn([process.execPath, "-e", childRun, "--", ...HOOK]).ended;

    expect(stdout).toMatch(/You are ann-[\da-f]{6} /);
    expect(stdout).not.toContain("hello");
    expect(await parent.agent()).toMatchObject({ paneId, state: "working", unread: 1 });
    expect(await claimsOf(fleet)).toEqual([`${paneId} cart.ts`]);
  },
);

test.for(["other", "codex"])(
  "a post to a persona that one run of %s has read is not given to the next",
  async (kind, { scope }) => {
    const fleet = newFleet(scope);
    const options = { cwd: repository(scope), env: { POSTROOM_PERSONA: "tester" } };
    const [first, second] = [0, 1].map(() => startProgram(scope, fleet, kind, options));
    await fleet.post("Run the tests.", { toPersona: "tester" });

    expect(contextOf(await first.fire("SessionStart"))).toContain("> Run the tests.");
    await first.fire("SessionEnd");

    expect(contextOf(await second.fire("SessionStart"))).not.toMatch(/Run the tests|unread/);
  },
);

test("a cleared Codex keeps its pane, though the old conversation ends only later", async ({ scope }) => {
  const fleet = newFleet(scope);
  const daemon = startProgram(scope, fleet, "codex");
  const paneId = await begin(fleet, daemon);

  expect(paneIn(await daemon.converse(threadId()).fire("SessionStart", { source: "clear" }))).toBe(paneId);
  await daemon.fire("SessionEnd", { reason: "other" });

  expect([(await daemon.agent()).state, await claimsOf(fleet)]).toEqual(["idle", [`${paneId} cart.ts`]]);
});

test("of two Codex sessions in one process and folder, a clear never takes the other's pane", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const daemon = startProgram(scope, fleet, "codex");
  const [first, second] = [daemon.converse(), daemon.converse()];
  const panes = [await begin(fleet, first), await begin(fleet, second, "till.ts")];
  expect(panes[0]).not.toBe(panes[1]);

  const cleared = daemon.converse(threadId());
  await first.fire("SessionEnd", { reason: "other" });
  expect(contextOf(await cleared.fire("SessionStart", { source: "clear" }))).toMatch(`${panes[0]} `);
  expect(await claimsOf(fleet)).toEqual([`${panes[0]} cart.ts`, `${panes[1]} till.ts`]);

  const unclear = await daemon.converse(threadId()).fire("SessionStart", { source: "clear" });
  expect(panes).not.toContain(paneIn(unclear));
});

test("a Codex conversation that was wrongly taken for cleared has its pane back at its next prompt", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const daemon = startProgram(scope, fleet, "codex");
  const paneId = await begin(fleet, daemon);
  const neverPrompted = daemon.converse(threadId());
  await neverPrompted.fire("SessionStart", { source: "clear" });

  await daemon.fire("UserPromptSubmit");
  await neverPrompted.fire("Stop");

  expect(await idsOf(fleet)).toHaveLength(2);
  expect(await fleet.agent(paneId)).toMatchObject({ state: "working" });
});

test("a run of codex exec that has ended leaves nothing to the next", async ({ scope }) => {
  const fleet = newFleet(scope);
  const run = startProgram(scope, fleet, "codex");
  writeFileSync(run.transcript, '{"type":"session_meta","payload":{"source":"exec"}}\n');
  const paneId = await begin(fleet, run);

  await run.fire("SessionEnd", { reason: "other" });

  expect(paneIn(await run.converse().fire("SessionStart"))).not.toBe(paneId);
});

test("a zombie is dead, and so is a process whose pid another now has", async ({ scope }) => {
  const fleet = newFleet(scope);
  const hook = `child_process.execFileSync(process.argv[1], process.argv.slice(2), { input: '{"hook_event_name":"Stop"}' })`;
  // Once the shell has become `sleep`, nothing collects its child.
  const words = ["-c", '"$@" & exec sleep 600', "sh", process.execPath, "-e", hook, "--", ...HOOK];
  new Child(scope, "/bin/sh", words, { env: fleet.env });
  await expect.poll(fleet.agents).toHaveLength(1);
  const [{ process: id }] = await fleet.agents();
  const pid = Number.parseInt(id, 10);
  await expect.poll(() => isRunning(pid)).toBe(false);

  expect([process.kill(pid, 0), isAlive(id), isAlive(`${process.pid}@0`)]).toEqual([true, false, false]);
});
