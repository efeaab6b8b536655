// What the agents' hook costs, on the embedded store. A wake-up is timed from the start of a post's call until a new
// waiter has exited. The hooks that run at once are permission prompts of different conversations.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { projectAt } from "@postroom/client/agent/project";
import { all } from "../../client/support.js";
import { startMcp } from "../../mcp/support.js";
import { Child } from "../../support/child.js";
import { range } from "../../support/range.js";
import { postroomBin } from "../../support/service.js";
import { drive, elapsedMs, median, peakBytes } from "../measure.js";
import { startBoard } from "./board.js";

const AGENTS = 30;
const FILES_HELD = 10;
const BUSY_CORES = 2;
const WAKE_MS_MAX = 200;
/** Enough for a waiter to start and to be waiting. */
const SETTLE_MS = 1000;
const MIB = 2 ** 20;
/** Extra certificates slow every start of Node, which would flatter the hook. */
const ENV = { NODE_EXTRA_CA_CERTS: undefined };

const hookOf = ({ address }, ...flags) => [postroomBin, "board", "hook", "--address", address, ...flags];
const eventOf = (name, conversation = "one", fields = {}) =>
  JSON.stringify({ hook_event_name: name, session_id: conversation, tool_name: "Bash", ...fields });

/** Runs Node to its end, and gives what it complained of. */
async function run(args, input) {
  const env = { ...process.env, ...ENV };
  const child = spawn(process.execPath, args, { env, stdio: ["pipe", "ignore", "pipe"] });
  let problem = "";
  child.stderr.on("data", (text) => {
    problem += text;
  });
  child.stdin.on("error", () => {}).end(input);
  const [code] = await once(child, "close");
  return code === 0 ? problem : `exit ${code}: ${problem}`;
}

async function runWell(args, input) {
  const problem = await run(args, input);
  if (problem) throw new Error(problem);
}

/** Runs Node again and again, one process at a time. */
const starts = (args, seconds, event = eventOf("PostToolUse")) =>
  drive({ inFlight: 1, seconds }, () => runWell(args, event));

async function hook(scope, { seconds }) {
  const { service, board } = await startBoard(scope);
  for (let n = 0; n < AGENTS; n++) await board.setStatus({ paneId: `pane-${n}`, state: "working" });
  // The hook makes up its pane, which is more work than being given one.
  return starts(hookOf(service, "--timeout", "30"), seconds);
}

/** The hook before or after an edit of a free file, in a repository where each of the other agents holds files. */
const aroundEdit =
  (name) =>
  async (scope, { seconds }) => {
    const { service, board } = await startBoard(scope);
    const cwd = scope.tempDir();
    for (const folder of [".git", "src"]) mkdirSync(join(cwd, folder));
    for (const n of range(1, AGENTS)) {
      const files = range(1, FILES_HELD).map((file) => `src/part-${n}/${file}.ts`);
      await board.claim({ paneId: `pane-${n}`, project: projectAt(cwd).project, files });
    }
    const edit = { cwd, tool_name: "Edit", tool_input: { file_path: join(cwd, "src/cart.ts") } };
    return starts(hookOf(service, "--timeout", "30"), seconds, eventOf(name, "one", edit));
  };

export const hookWorks = [
  {
    title: "board: an agent's hook, start to exit",
    contenders: [
      ["Postroom", hook],
      ["bare node", (_scope, { seconds }) => starts(["-e", ""], seconds)],
    ],
    targets: { "bare node": 0.4 },
  },
  {
    title: "board: the hook's check before an edit",
    contenders: [
      ["Postroom", aroundEdit("PreToolUse")],
      ["the hook after it", aroundEdit("PostToolUse")],
    ],
    // At most 1.2 times as long.
    targets: { "the hook after it": 0.84 },
  },
];

/** Ends a turn of the pane "idler", and gives its waiter. */
async function idler(scope, service) {
  const args = hookOf(service, "--pane", "idler", "--timeout", "30");
  for (const name of ["UserPromptSubmit", "Stop"]) await runWell(args, eventOf(name));
  const waiter = new Child(scope, process.execPath, [...args, "--wake"], { env: ENV });
  waiter.process.stdin.end(eventOf("Stop"));
  await delay(SETTLE_MS);
  return waiter;
}

async function waking(scope, { seconds }) {
  const { service, board } = await startBoard(scope);
  const times = [];
  for (const _ of range(1, 3 * seconds)) {
    const waiter = await idler(scope, service);
    const wake = () =>
      Promise.all([board.post({ paneId: "lead", text: "Go.", toPaneId: "idler" }), waiter.exited]);
    times.push(await elapsedMs(wake));
    if ((await waiter.exited) !== 2) throw new Error(`the waiter woke nobody: ${waiter.stderr}`);
  }
  const slowest = Math.max(...times);
  const target = `${WAKE_MS_MAX} ms`;
  return [
    {
      figure: "slowest, ms",
      measured: slowest,
      against: "the median",
      baseline: median(times),
      target,
      met: slowest <= WAKE_MS_MAX,
    },
  ];
}

async function crowd(scope) {
  const { service, board } = await startBoard(scope);
  for (const _ of range(1, BUSY_CORES)) new Child(scope, process.execPath, ["-e", "for (;;);"]);
  await Promise.all(range(1, AGENTS).map((n) => run(hookOf(service), eventOf("PermissionRequest", `${n}`))));
  const shown = (await all(board.listAgents({}))).filter(({ state }) => state === "blocked").length;
  return [
    {
      figure: "prompts shown",
      measured: shown,
      against: "hooks run",
      baseline: AGENTS,
      target: "all",
      met: shown === AGENTS,
    },
  ];
}

async function memory(scope) {
  const { service } = await startBoard(scope);
  const { client, call } = await startMcp(scope, {
    POSTROOM_BOARD_ADDRESS: service.address,
    POSTROOM_PANE: "tools",
  });
  await call("who");
  const bare = new Child(scope, process.execPath, ["-e", "process.stdin.resume()"], { env: ENV });
  const measured = peakBytes(await idler(scope, service)) / MIB;
  const [figure, baseline] = ["peak MiB", peakBytes({ process: client.transport }) / MIB];
  return [
    { figure, measured, against: "the MCP server", baseline, target: "less", met: measured < baseline },
    { figure, measured, against: "bare node", baseline: peakBytes(bare) / MIB },
  ];
}

export const hookCosts = [
  { title: "a post to a waking hook's exit", run: waking },
  { title: `${AGENTS} hooks at once, beside ${BUSY_CORES} busy loops`, run: crowd },
  { title: "a waking hook's memory", run: memory },
];
