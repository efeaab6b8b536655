import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { PATIENT, startMcp } from "../mcp/support.js";
import { Child } from "../support/child.js";
import { freePort, repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { launchBrowser } from "../web/launch-browser.js";
import { brokenReferences } from "./references.js";

/** These speak of a checkout. */
const SOURCE_REFERENCE = /^(docs\/architecture\.md: (?!.*\.md(#|$))|docs\/performance\.md: (\.\.\/)?test\/)/;
const PYTHON = process.env.PYTHON ?? "/usr/bin/python3";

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

/** Runs each example where the package has put it. The demo plays fleet.js and plan.js. */
async function runExamples(scope, cwd, address) {
  const example = (file) => `node_modules/postroom/examples/${file}`;
  const start = (command, args, env) => new Child(scope, command, args, { cwd, env });

  const demo = start(process.execPath, [example("demo.js"), "--fast"]);
  expect(await demo.exited, demo.stderr).toBe(0);
  const onPage = start(process.execPath, [example("demo.js"), "--web", "--fast"]);
  scope.defer(() => onPage.kill("SIGTERM"));
  await onPage.printed(/All 8 tasks are done/);

  const messenger = start(process.execPath, [example("messenger/server.js")], {
    POSTROOM_CHAT_ADDRESS: address,
    PORT: `${await freePort()}`,
  });
  const [url] = await messenger.printed(/http:\S+(?=\n)/);
  expect((await fetch(`${url}/main.js`)).status).toBe(200);

  symlinkSync("node_modules/postroom/proto", join(cwd, "proto"));
  const page = readFileSync(join(cwd, "node_modules/postroom/docs/other-languages.md"), "utf8");
  await run(scope, { cwd }, "sh", "-ec", /```sh\n([^`]*--grpc_python_out[^`]*)```/.exec(page)[1]);
  const tail = start(PYTHON, [example("python/lines.py"), address, "tail", "lobby", "eve"], {
    PYTHONPATH: "gen",
  });
  await tail.printed(/1 alice: 'hello'/);
}

/** Runs a program that is traced as the docs say, and finds its spans at a collector. */
async function traceProgram(scope, cwd, address) {
  await run(scope, { cwd }, "npm", "install", "--no-audit", "--prefer-offline", "@opentelemetry/sdk-node");
  let received = "";
  const collector = createServer((request, response) => {
    request.on("data", (chunk) => (received += chunk)).on("end", () => response.end());
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  scope.defer(() => collector.close());
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}` };
  const traced = ["--import", "./node_modules/postroom/deploy/tracing.js", "--input-type=module", "--eval"];
  const program = `
    import { ChatClient } from "postroom";
    const chat = new ChatClient({ address: "${address}" });
    await chat.getRoom({ room: "lobby" }).finally(() => chat.close());`;

  await run(scope, { cwd, env }, process.execPath, ...traced, program);

  expect(received).toContain("ChatStoreService/GetRoom");
  expect(received).not.toContain("lobby");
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

  await runExamples(scope, cwd, env.POSTROOM_CHAT_STORE_LISTEN);
  await traceProgram(scope, cwd, env.POSTROOM_CHAT_STORE_LISTEN);
  const broken = brokenReferences(join(cwd, "node_modules/postroom"));
  expect(broken.filter((reference) => !SOURCE_REFERENCE.test(reference))).toEqual([]);
}

test("the packed package works from an empty folder", async ({ scope }) => {
  const folder = scope.tempDir();
  await run(scope, { cwd: repoRoot }, "npm", "pack", "--pack-destination", folder);

  await tryOut(scope, join(folder, readdirSync(folder)[0]));
});

test("the last commit, installed by its git URL, works from an empty folder", async ({ scope }) => {
  await tryOut(scope, `git+${pathToFileURL(repoRoot)}`);
});
