import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { sharedBoard } from "../cli/board-sessions.js";
import { all } from "../client/support.js";
import { freePort } from "../support/scope.js";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";
import { CONFIG, HOOKS, homeWith, SETTINGS, STATE } from "./setup-home.js";

const newSession = sharedBoard();

/** A home in which `programs` are set up for a new session. The doctor's shell is not told of that board. */
async function connected(scope, ...programs) {
  const [home, place] = [homeWith(scope), newSession(scope)];
  for (const program of programs) await home.run(`setup ${program} --write`, place.env);
  return { home, place };
}

async function problemsOf(home, env) {
  const { code, stdout } = await home.run("doctor --json --timeout 60", env);
  const { ok, checks } = JSON.parse(stdout);
  const problems = checks.filter(({ status }) => status === "problem");
  expect([code, ok]).toEqual(problems.length > 0 ? [1, false] : [0, true]);
  return problems;
}

const saying = (text) => expect.objectContaining({ text: expect.stringContaining(text) });
const install = (home, program, version) =>
  home.put(`bin/${program}`, `#!/bin/sh\necho '${version}'\n`, 0o755);

test("a sound setup passes at the address in its settings, and no file or session is touched", async ({
  scope,
}) => {
  const { home, place } = await connected(scope, "claude", "codex");
  install(home, "claude", "2.10.0 (Claude Code)");
  const before = home.files();

  const { code, stdout } = await home.run("doctor --timeout 60");

  expect(code, stdout).toBe(0);
  expect(stdout).toContain("✓ Claude Code: version 2.10.0.\n");
  expect(stdout).toContain("✓ Claude Code: the waking hook is there.\n");
  expect(stdout).toContain(
    `✓ Codex: the board answers for the session "${place.session}" at ${place.env.POSTROOM_BOARD_ADDRESS}.\n`,
  );
  expect(home.files()).toEqual(before);
  expect(await place.agents()).toEqual([]);
  expect(await all(place.board.listSessions())).not.toContain(place.session);
});

test("a program that the user lacks is no fault, but one that is old or not set up is", async ({ scope }) => {
  const { home, place } = await connected(scope);
  expect(await problemsOf(home, place.env)).toEqual([]);

  install(home, "codex", "codex-cli 0.99.0");

  expect(await problemsOf(home, place.env)).toMatchObject([
    { program: "codex", check: "version" },
    { check: "tools", mend: expect.stringContaining("postroom board setup codex --write --address=") },
    { check: "hooks" },
  ]);
  expect(await home.run("doctor claude --timeout 60", place.env)).toMatchObject({ code: 0 });
});

test("a board that is away is a problem, though the shell names one that is there", async ({ scope }) => {
  const { home, place } = await connected(scope);
  const address = `127.0.0.1:${await freePort()}`;
  await home.run(`setup claude --write --address ${address}`);

  expect(await problemsOf(home, place.env)).toEqual([saying(`cannot reach ${address}`)]);
});

test("the token must be known, may write, and covers the session", async ({ scope }) => {
  const grants = { writer: ["write"], reader: ["read"], other: ["write", "other-"] };
  const { address, tokens } = await startGuarded(scope, "board", grants);
  const home = homeWith(scope);
  await home.run(`setup codex --write --address ${address}`);
  const using = (token) => problemsOf(home, { POSTROOM_TOKEN: token });

  expect(await using(tokens.writer)).toEqual([]);
  expect(await using(tokens.reader)).toEqual([saying("has the level read")]);
  expect(await using(tokens.other)).toMatchObject([{ check: "token" }]);
  expect(await using("unknown")).toMatchObject([{ check: "token" }]);
  expect(await using(undefined)).toEqual([saying("asks for a token")]);
});

test.for([
  ["claude", "the tools run /gone/node, which", STATE, process.execPath, "/gone/node"],
  ["claude", "the hooks run /gone/postroom.js, which", SETTINGS, postroomBin, "/gone/postroom.js"],
  ["claude", "the waking hook is missing", SETTINGS, /"asyncRewake": true/g, '"asyncRewake": false'],
  ["claude", "SessionEnd, Other are missing", SETTINGS, '"SessionEnd"', '"Other"'],
  ["claude", "can edit files that others hold", SETTINGS, "Edit|Write|", ""],
  ["codex", "can edit files that others hold", HOOKS, "apply_patch|", ""],
  ["codex", "is not given POSTROOM_PROJECT", CONFIG, ', "POSTROOM_PROJECT"', ""],
  ["claude", "would wait for permission", SETTINGS, '"mcp__postroom"', ""],
  ["claude", 'the tools use the session "night"', STATE, /--session=\w+/, "--session=night"],
  ["codex", "are not yet trusted", CONFIG, /trusted_hash = .*/, ""],
  ["codex", "would wait for approval", CONFIG, /default_tools_approval_mode.*/, ""],
  ["codex", "is not given POSTROOM_TOKEN", CONFIG, '"POSTROOM_TOKEN",', ""],
  ["codex", "may start without the tools", CONFIG, /mcp_optional.*/, ""],
  ["codex", "keep its task for over a minute", CONFIG, /thread_unload.*/, ""],
  ["codex", "no hooks in", HOOKS, /.*/s, "{}"],
])(
  'for %s it says "%s", and the command that it gives mends that',
  async ([program, text, name, from, to], { scope }) => {
    const { home } = await connected(scope, program);
    home.edit(name, from, to);

    const problems = await problemsOf(home);

    expect(problems).toContainEqual(saying(text));
    await home.run(problems[0].mend.replace("Run: postroom board ", ""));
    expect(await problemsOf(home)).toEqual([]);
  },
);

test.for([
  ["claude", "all hooks are switched off", SETTINGS, "{", '{ "disableAllHooks": true,'],
  ["claude", "permissions.deny", SETTINGS, '"allow"', '"deny": ["mcp__postroom"], "allow"'],
  ["claude", "so no file is guarded", STATE, '"command"', '"env": { "POSTROOM_PROJECT": "shop" }, "command"'],
  ["claude", "line 1: it is not valid JSON", STATE, "{", "{,"],
  ["codex", "all hooks are switched off", CONFIG, /$/, "[features]\nhooks = false\n"],
  ["codex", "are switched off", CONFIG, "trusted_hash", "enabled = false\ntrusted_hash"],
  ["codex", "while it has a byte order mark", HOOKS, "{", "\ufeff{"],
  ["codex", 'while it has the key "note"', HOOKS, "{", '{ "note": 1,'],
  ["codex", "the MCP server is switched off", CONFIG, "command", "enabled = false\ncommand"],
])(
  'for %s it says "%s", which is for the user to mend',
  async ([program, text, name, from, to], { scope }) => {
    const { home, place } = await connected(scope, program);
    home.edit(name, from, to);

    expect(await problemsOf(home, place.env)).toEqual([saying(text)]);
  },
);

test.for([
  ["claude", SETTINGS],
  ["codex", HOOKS],
])(
  "settings of %s from before the guard are noticed, brought up to date, and undone",
  async ([program, name], { scope }) => {
    const { home, place } = await connected(scope, program);
    const current = home.parsed(name);
    const earlier = structuredClone(current);
    earlier.hooks.PreToolUse.pop();
    home.put(name, earlier);

    expect(await problemsOf(home)).toMatchObject([{ check: "guard" }]);
    await home.run(`setup ${program} --write`, place.env);
    expect(home.parsed(name)).toEqual(current);
    expect(await problemsOf(home)).toEqual([]);
    await home.run(`setup ${program} --undo`);
    expect(home.files()).toEqual({});
  },
);

test("hooks that the current project switches off are a problem", async ({ scope }) => {
  const { home } = await connected(scope, "claude");
  mkdirSync(join(home.cwd, ".claude"));
  writeFileSync(join(home.cwd, ".claude/settings.local.json"), '{ "disableAllHooks": true }');

  expect(await problemsOf(home)).toMatchObject([{ mend: expect.stringContaining("settings.local.json") }]);
});
