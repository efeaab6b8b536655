import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { postroom } from "../cli/support.js";
import { PATIENT, sharedFleets, startMcp } from "../mcp/support.js";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";

const newFleet = sharedFleets();
const idsOf = async (fleet) => (await fleet.agents()).map(({ paneId }) => paneId);

function folder(parent, name) {
  mkdirSync(join(parent, name));
  return join(parent, name);
}

test("with no pane given, an agent's hook and its MCP servers are one pane, wherever it moves", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const cwd = folder(scope.tempDir(), "My Shop");
  const [below, elsewhere] = [folder(cwd, "src"), scope.tempDir()];

  await fleet.hook(undefined, "SessionStart", { cwd }, { cwd });
  for (const _ of ["first", "restarted"]) await (await fleet.mcp(undefined, { cwd })).call("who");
  await fleet.hook(undefined, "PostToolUse", { cwd: below }, { cwd: below });
  await fleet.hook(
    undefined,
    "Stop",
    { cwd: elsewhere },
    { cwd: elsewhere, env: { CLAUDE_PROJECT_DIR: cwd } },
  );

  expect(await idsOf(fleet)).toEqual([expect.stringMatching(/^my-shop-[\da-f]{6}$/)]);
});

test("agents in two folders, or two agent programs in one folder, are different panes", async ({ scope }) => {
  const fleet = newFleet(scope);
  const [cwd, namesake] = [folder(scope.tempDir(), "shop"), folder(scope.tempDir(), "shop")];
  const otherProgram = `child_process.spawnSync(process.execPath, process.argv.slice(1), { stdio: "inherit" })`;

  const places = [
    { cwd },
    { cwd: namesake },
    { cwd, args: ["-e", otherProgram, postroomBin, "mcp", ...PATIENT] },
  ];
  for (const place of places) await (await fleet.mcp(undefined, place)).call("who");

  expect(await idsOf(fleet)).toHaveLength(3);
});

test("a pane that is given without a persona keeps the one that it registered", async ({ scope }) => {
  const fleet = newFleet(scope);
  await fleet.board.register({ session: fleet.session, paneId: "p1", persona: "architect" });

  await fleet.hook("p1", "UserPromptSubmit");
  await (await fleet.mcp("p1")).call("post", { text: "hello" });

  expect(await fleet.agents()).toMatchObject([{ paneId: "p1", persona: "architect" }]);
});

test("the settings that setup prints work as they stand, hold no token, and are written nowhere", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const cwd = scope.tempDir();
  const env = { ...fleet.env, HOME: cwd, POSTROOM_TOKEN: "s3cret" };

  const { stdout } = await postroom(scope, ["board", "setup", "--persona", "Ann's $HOME"], { env, cwd });

  expect(stdout).not.toMatch(/s3cret|npx/);
  expect(readdirSync(cwd)).toEqual([]);
  const [claude, codex] = stdout
    .match(/^\{$.*?^\}$/gms)
    .map((block) => JSON.parse(block).hooks.Stop[0].hooks[0]);
  expect(codex).toEqual(claude);
  const input = JSON.stringify({ hook_event_name: "Stop", cwd });
  execFileSync("/bin/sh", ["-c", `${claude.command} ${PATIENT.join(" ")}; true`], { input, cwd, env: {} });
  const fromToml = (key) => JSON.parse(new RegExp(`^${key} = (.*)`, "m").exec(stdout)[1]);
  const servers = [
    { command: "/bin/sh", args: ["-c", /^claude mcp add .* -- (.*)/m.exec(stdout)[1]] },
    { command: fromToml("command"), args: fromToml("args") },
  ];
  for (const server of servers) await (await startMcp(scope, {}, { ...server, cwd })).call("who");
  expect(await fleet.agents()).toMatchObject([{ persona: "Ann's $HOME", state: "idle" }]);
});
