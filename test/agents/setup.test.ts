import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { expect } from "vitest";
import { postroom } from "../cli/support.js";
import { PATIENT, sharedFleets, startMcp } from "../mcp/support.js";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";
import { CONFIG, group, HOOKS, homeWith, SETTINGS, STATE } from "./setup-home.js";

const newFleet = sharedFleets();
const OLD = "/opt/node18/bin/node '/old place/bin/postroom.js' board hook --address=127.0.0.1:7";
const OLD_SERVER = { command: "/opt/node18/bin/node", args: ["/old place/bin/postroom.js", "mcp"] };
const printed = async (home, program) => JSON.parse((await home.run(`setup ${program} --json`)).stdout);

test("the settings that setup prints work as they stand, hold no token, and are written nowhere", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const cwd = scope.tempDir();
  const env = { ...fleet.env, HOME: cwd, POSTROOM_TOKEN: "s3cret" };

  const { stdout } = await postroom(scope, ["board", "setup", "--pane", "ann", "--persona", "Ann's $HOME"], {
    env,
    cwd,
  });

  expect(stdout).not.toMatch(/s3cret|npx/);
  expect(readdirSync(cwd)).toEqual([]);
  const input = JSON.stringify({ hook_event_name: "Stop", session_id: "s", cwd });
  for (const block of stdout.match(/^\{$.*?^\}$/gms)) {
    const { command } = JSON.parse(block).hooks.Stop[0].hooks[0];
    execFileSync("/bin/sh", ["-c", `${command} ${PATIENT.join(" ")}; true`], { input, cwd, env: {} });
  }
  expect(await fleet.agents()).toMatchObject([{ paneId: "ann", persona: "Ann's $HOME", state: "idle" }]);
  const fromToml = (key) => JSON.parse(new RegExp(`^${key} = (.*)`, "m").exec(stdout)[1]);
  const servers = [
    { command: "/bin/sh", args: ["-c", /^claude mcp add .* -- (.*)/m.exec(stdout)[1]] },
    { command: fromToml("command"), args: fromToml("args") },
  ];
  for (const server of servers)
    expect(await (await startMcp(scope, {}, { ...server, cwd })).call("who")).toContain("Ann's $HOME");
});

test("an empty home gets what setup prints, once, and is empty again after an undo", async ({ scope }) => {
  const home = homeWith(scope);
  const [claude, codex] = await Promise.all([printed(home, "claude"), printed(home, "codex")]);

  const { stdout } = await home.run("setup claude --write");
  await home.run("setup codex --write");

  expect(stdout).toContain(`${home.path(STATE)}\n  added the MCP server\n`);
  expect({ ...home.parsed(STATE), ...home.parsed(SETTINGS) }).toEqual(claude);
  expect({ ...home.parsed(CONFIG), ...home.parsed(HOOKS) }).toEqual({
    ...codex,
    mcp_optional_startup_grace_ms: 10_000,
    thread_unload_delay_secs: 30,
  });
  expect(statSync(home.path(STATE)).mode & 0o777).toBe(0o600);
  const inodes = () => [STATE, SETTINGS, CONFIG, HOOKS].map((name) => statSync(home.path(name)).ino);
  const before = inodes();
  expect((await home.run("setup claude --write")).stdout).toContain("Nothing was changed");
  expect(JSON.parse((await home.run("setup codex --write --json")).stdout).files).toEqual([]);
  expect(inodes()).toEqual(before);

  await home.run("setup claude --undo");
  await home.run("setup codex --remove");
  expect(home.files()).toEqual({});
  expect(await home.run("setup codex --undo")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Nothing was changed"),
  });
});

test("the programs' own variables move the files, and neither a token nor the shell's pane is written", async ({
  scope,
}) => {
  const home = homeWith(scope);
  const env = {
    CLAUDE_CONFIG_DIR: home.path("a"),
    CODEX_HOME: home.path("b"),
    POSTROOM_TOKEN: "s3cret",
    POSTROOM_PANE: "builder",
  };

  for (const program of ["claude", "codex"]) await home.run(`setup ${program} --write --session=night`, env);

  expect(Object.keys(home.files()).sort()).toEqual([
    "a/.claude.json",
    "a/settings.json",
    "b/config.toml",
    "b/hooks.json",
  ]);
  for (const text of Object.values(home.files())) {
    expect(text).toContain("--session=night");
    expect(text).not.toMatch(/s3cret|builder/);
  }
});

test("earlier entries are replaced, while the user's own hooks and additions stay", async ({ scope }) => {
  const own = [group("echo postroom board hook"), group("lint && postroom board hook")];
  const shared = { hooks: [...group("npx postroom board hook").hooks, ...group("say done").hooks] };
  const home = homeWith(scope, {
    [SETTINGS]: { hooks: { Stop: [...own, group(OLD), shared], TeammateIdle: [group(OLD)] } },
    [STATE]: { mcpServers: { postroom: { type: "stdio", ...OLD_SERVER, env: { A: "1" } } } },
  });
  const { hooks, mcpServers } = await printed(home, "claude");

  await home.run("setup claude --write");

  const [first, ...more] = hooks.Stop;
  expect(home.parsed(SETTINGS).hooks).toEqual({
    ...hooks,
    Stop: [...own, first, group("say done"), ...more],
  });
  expect(home.parsed(STATE).mcpServers.postroom).toEqual({
    type: "stdio",
    ...mcpServers.postroom,
    env: { A: "1" },
  });
  await home.run("setup claude --undo");
  expect(home.parsed(SETTINGS)).toEqual({ hooks: { Stop: [...own, group("say done")] } });
});

test.for([
  [
    "a table",
    '[mcp_servers.postroom] # mine\ncommand = "npx"\nargs = [\n  "postroom",\n  "mcp",\n]\ncwd = "/"\n',
  ],
  [
    "dotted keys",
    '[mcp_servers]\npostroom.command = "postroom"\npostroom.args = ["mcp"]\npostroom.cwd = "/"\n',
  ],
  ["an inline table", '[mcp_servers]\n"postroom" = { command = "postroom", args = ["mcp"], cwd = "/" }\n'],
])("Codex's earlier server is updated in place when it is written as %s", async ([, entry], { scope }) => {
  const home = homeWith(scope, { [CONFIG]: `${entry}\n# the other\n[mcp_servers.other]\ncommand = "x"\n` });
  const { postroom } = (await printed(home, "codex")).mcp_servers;

  await home.run("setup codex --write");
  expect(home.parsed(CONFIG).mcp_servers).toEqual({
    postroom: { ...postroom, cwd: "/" },
    other: { command: "x" },
  });

  await home.run("setup codex --undo");
  expect(home.parsed(CONFIG)).toEqual({ mcp_servers: { other: { command: "x" } } });
  expect(home.text(CONFIG)).toContain("# the other\n");
});

test("Codex is told to trust only Postroom's hooks, and a user's hook keeps its state when it moves up", async ({
  scope,
}) => {
  const home = homeWith(scope, { [HOOKS]: { hooks: { Stop: [group(OLD), group("a"), group("b")] } } });
  const key = (index) => `${home.path(HOOKS)}:stop:${index}:0`;
  home.put(CONFIG, `[hooks.state."${key(1)}"]\ntrusted_hash = "sha256:a"\nenabled = false\n`);

  await home.run("setup codex --write");
  expect(home.parsed(CONFIG).hooks.state[key(0)].trusted_hash).toMatch(/^sha256:[0-9a-f]{64}$/);
  expect(home.parsed(CONFIG).hooks.state[key(2)]).toBeUndefined();

  await home.run("setup codex --undo");
  expect(home.text(CONFIG)).toBe(`[hooks.state."${key(0)}"]\ntrusted_hash = "sha256:a"\nenabled = false\n`);
});

test("an undo keeps what was changed since the write", async ({ scope }) => {
  const home = homeWith(scope, { [SETTINGS]: { permissions: { allow: [] } }, [CONFIG]: 'model = "a"\n' });
  for (const program of ["claude", "codex"]) await home.run(`setup ${program} --write`);
  const { hooks, permissions } = home.parsed(SETTINGS);
  home.put(SETTINGS, { hooks: { ...hooks, Stop: [...hooks.Stop, group("mine")] }, permissions, model: "b" });
  home.put(CONFIG, `${home.text(CONFIG)}\n# later\n[tui]\ntheme = "dark"\n`);

  for (const program of ["claude", "codex"]) await home.run(`setup ${program} --undo`);

  expect(home.parsed(SETTINGS)).toEqual({
    hooks: { Stop: [group("mine")] },
    permissions: { allow: [] },
    model: "b",
  });
  expect(home.text(CONFIG)).toBe('model = "a"\n\n# later\n[tui]\ntheme = "dark"\n');
});

test("a write says so if Codex would ignore the file of hooks", async ({ scope }) => {
  const home = homeWith(scope, { [HOOKS]: "\ufeff{}" });

  expect((await home.run("setup codex --write")).stderr).toContain("while it has a byte order mark");
});

test("a linked file stays a link, and keeps its mode", async ({ scope }) => {
  const home = homeWith(scope, { "dotfiles/claude.json": '{ "model": "a" }' });
  chmodSync(home.path("dotfiles/claude.json"), 0o664);
  mkdirSync(home.path(".claude"));
  symlinkSync("../dotfiles/claude.json", home.path(SETTINGS));

  await home.run("setup claude --write");

  expect(lstatSync(home.path(SETTINGS)).isSymbolicLink()).toBe(true);
  expect(statSync(home.path(SETTINGS)).mode & 0o777).toBe(0o664);
  expect(home.text("dotfiles/claude.json")).toContain(postroomBin);
});

test.for([
  ["claude", SETTINGS, '{\n  "model": "a",\n}', "line 3: it is not valid JSON"],
  ["claude", SETTINGS, '{\n  // mine\n  "model": "a"\n}', "line 2: it is not valid JSON (invalid comment"],
  ["claude", SETTINGS, '{ "hooks": { "Stop": {} } }', "line 1: hooks.Stop must be a list"],
  ["claude", SETTINGS, '{ "hooks": {},\n"hooks": {} }', 'line 2: "hooks" is given twice'],
  ["claude", SETTINGS, Buffer.from("\ufeff{}", "utf16le"), "it is not UTF-8 text"],
  ["claude", STATE, "[]", "it must hold a JSON object"],
  ["claude", STATE, { mcpServers: { postroom: { url: "x" } } }, "mcpServers.postroom does not run"],
  [
    "claude",
    ".claude/postroom-undo.json",
    { format: "postroom-undo/2" },
    'it has the format "postroom-undo/2"',
  ],
  ["codex", CONFIG, 'a = 1\nmodel = "b', "line 2: it is not valid TOML"],
  ["codex", CONFIG, 'mcp_servers = { a = { command = "a" } }', "cannot change mcp_servers.postroom"],
  ["codex", HOOKS, '{ "hooks": [] }', "line 1: hooks must be an object"],
])("for %s, no file is written if %s holds %j", async ([program, name, content, cause], { scope }) => {
  const home = homeWith(scope, { [name]: content });
  const before = home.files();

  const { code, stderr } = await home.run(`setup ${program} --write`);

  expect(code).toBe(1);
  expect(stderr).toContain(`${home.path(name)}: ${cause}`);
  expect(home.files()).toEqual(before);
});

test("no file is written if one has no place to go, or if the command is unclear", async ({ scope }) => {
  const home = homeWith(scope, { [STATE]: {}, ".claude": "a file, where the folder should be" });
  const before = home.files();

  expect((await home.run("setup claude --write")).stderr).toContain(home.path(SETTINGS));
  expect((await home.run("setup --write")).stderr).toContain("claude or codex");
  expect((await home.run("setup codex --write --remove")).stderr).toContain("cannot be used with");
  expect(home.files()).toEqual(before);
});
