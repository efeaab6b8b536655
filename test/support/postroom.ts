import { join } from "node:path";
import { Child } from "./child.js";
import { repoRoot } from "./scope.js";
import { WarmRun } from "./warm/run.js";

/** Node and grpc-js read these only as they load. */
const READ_AT_START = /^(NODE_|GRPC_|SSL_|LANG|LC_)/;

let reusesProcesses = false;

/** Off unless a test file's set-up turns it on, so that the benchmark and the other scripts start what a user starts. */
export function reuseProcesses(wanted) {
  reusesProcesses = wanted;
}

/**
 * Starts `postroom` with these arguments. Loading its code costs more than most tests do, so it runs in a process that
 * an earlier command has finished with. Signals, kills and output are real all the same.
 *
 * `fresh` asks for a new process, for a test of the process itself: its pipes, limits, memory or exit. So do `nodeArgs`,
 * which go to node; `wrapper`, a command such as prlimit to run it under; and `root`, the folder of another build.
 * `input` is all of its standard input.
 */
export function startPostroom(scope, args, { env = {}, cwd, input, fresh, nodeArgs, wrapper, root } = {}) {
  const needsOwnProcess =
    fresh || nodeArgs || wrapper || root || isAgentsOwn(args) || Object.keys(env).some(isReadAtStart);
  if (reusesProcesses && !needsOwnProcess) return new WarmRun(scope, args, { env, cwd, input });

  const bin = join(root ?? repoRoot, "bin", "postroom.js");
  const [command, ...words] = [...(wrapper ?? []), process.execPath, ...(nodeArgs ?? []), bin, ...args];
  const child = new Child(scope, command, words, { cwd, env });
  if (input !== undefined) child.process.stdin.on("error", () => {}).end(input);
  return child;
}

/** Node's arguments for a `postroom` command that something else starts, such as an MCP client. */
export function postroomArgs(...args) {
  return reusesProcesses
    ? [join(repoRoot, "test/support/warm/command.cjs"), process.env.COMPILED_COMMAND, ...args]
    : [join(repoRoot, "bin", "postroom.js"), ...args];
}

const isReadAtStart = (variable) => READ_AT_START.test(variable);

/** The hook and the MCP server have their own ways in, and go by their process and its parents. */
const isAgentsOwn = (args) => args[0] === "mcp" || (args[0] === "board" && args.includes("hook"));
