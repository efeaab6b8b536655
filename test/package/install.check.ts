import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { PATIENT, startMcp } from "../mcp/support.js";
import { Child } from "../support/child.js";
import { freePort, repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { launchBrowser } from "../web/launch-browser.js";

async function run(scope, options, command, ...args) {
  const child = new Child(scope, command, args, options);
  expect(await child.exited, child.stdout + child.stderr).toBe(0);
  return child.stdout;
}

/** Uses the MCP server and the hook that the installed command's settings name. */
async function connectAgent(scope, cwd, address) {
  const setup = ["board", "setup", "claude", "--json", "--address", address, "--pane", "ann"];
  const { mcpServers, hooks } = JSON.parse(await run(scope, { cwd }, "node_modules/.bin/postroom", ...setup));
  const { call } = await startMcp(scope, {}, { ...mcpServers.postroom, cwd });
  const hook = `${hooks.Stop[0].hooks[0].command} ${PATIENT.join(" ")}`;

  expect(mcpServers.postroom.args[0]).toContain("/node_modules/postroom/");
  await run(scope, { cwd }, "sh", "-c", `echo '{"hook_event_name":"Stop"}' | ${hook}`);
  expect(await call("who")).toContain("ann (you): idle");
}

/** Installs `spec` in an empty folder, and there serves, type-checks a program and runs it. */
async function tryOut(scope, spec) {
  const cwd = scope.tempDir();
  const env = {
    POSTROOM_CHAT_STORE_LISTEN: `127.0.0.1:${await freePort()}`,
    POSTROOM_BOARD_LISTEN: `127.0.0.1:${await freePort()}`,
    POSTROOM_WEB_LISTEN: `127.0.0.1:${await freePort()}`,
  };
  const here = (...command) => run(scope, { cwd, env }, ...command);
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  copyFileSync(join(repoRoot, "test/package/consumer.ts"), join(cwd, "consumer.ts"));

  await here("npm", "install", "--no-audit", "--prefer-offline", spec);
  const tsc = join(repoRoot, "node_modules/.bin/tsc");
  await here(tsc, "--strict", "--module", "nodenext", "--target", "es2022", "--types", "node", "consumer.ts");
  // npx runs the server as a grandchild, so the whole process group is stopped.
  const server = new Child(scope, "npx", ["--no", "postroom", "serve", "--web"], {
    cwd,
    env,
    detached: true,
  });
  scope.defer(() => server.process.exitCode === null && process.kill(-server.process.pid, "SIGKILL"));
  const [, url] = await server.printed(/"url":"(.*?)"/);

  expect(await here(process.execPath, "consumer.js")).toBe("1 hello\nINVALID_FIELD\nroot reply\n");
  expect(readdirSync(join(cwd, "data"))).toEqual(["board", "chat"]);
  await connectAgent(scope, cwd, env.POSTROOM_BOARD_LISTEN);

  const page = await (await launchBrowser(scope)).newPage();
  await page.goto(`${url}?view=rooms`);
  await page.getByRole("link", { name: /1 message/ }).click();
  await page.getByText("hello").waitFor();
}

test("the packed package works from an empty folder", async ({ scope }) => {
  const folder = scope.tempDir();
  await run(scope, { cwd: repoRoot }, "npm", "pack", "--pack-destination", folder);

  await tryOut(scope, join(folder, readdirSync(folder)[0]));
});

test("the last commit, installed by its git URL, works from an empty folder", async ({ scope }) => {
  await tryOut(scope, `git+${pathToFileURL(repoRoot)}`);
});
