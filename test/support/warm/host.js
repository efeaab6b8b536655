// A process that runs `postroom` commands one after another, as `pool.ts` asks. It keeps only the loaded code between them.

import hooks from "node:perf_hooks";
import { PassThrough } from "node:stream";
import load from "./load.cjs";

const [script, packageRoot, endMark] = process.argv.slice(2);
const main = load(script);
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

// prom-client never stops its monitor, which would go on waking the process for each service that had run in it.
const monitors = [];
const { monitorEventLoopDelay } = hooks;
hooks.monitorEventLoopDelay = (options) => {
  monitors.push(monitorEventLoopDelay(options));
  return monitors.at(-1);
};

async function run({ args, env, cwd, input }) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  process.chdir(cwd);
  const stdin = new PassThrough();
  if (input !== undefined) stdin.end(input);
  Object.defineProperty(process, "stdin", { value: stdin, configurable: true });
  const code = await main(packageRoot, args);
  for (const output of [process.stdout, process.stderr]) output.write(endMark);
  return code;
}

function tidy() {
  process.chdir(packageRoot);
  for (const signal of SIGNALS) process.removeAllListeners(signal);
  process.stdout.removeAllListeners("error");
  for (const monitor of monitors.splice(0)) monitor.disable();
}

process.on("message", async ({ command }) => process.send({ answer: command ? await run(command) : tidy() }));
// An ordinary exit can wait for ever on LMDB's thread.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
