import { isOrphan, whereaboutsOf } from "@postroom/client/agent/identity";
import { messageOf } from "@postroom/shared/text";
import { warn } from "../../terminal/output.js";
import { claudeVariable, readEvent } from "./event.js";
import type { RunFlags } from "./flags.js";
import { tell } from "./tell.js";
import { runWaiter } from "./waiter.js";

export { hookFlagsOf } from "./flags.js";

const HOUR_MS = 3_600_000;

/** Handles the event on standard input. Whatever goes wrong, the process exits 0, and within its time. */
export async function runHook(flags: RunFlags): Promise<never> {
  process.on("uncaughtException", giveUp);
  const limit = setTimeout(
    giveUp,
    Math.min(flags.timeout * 1000, HOUR_MS),
    `not done within ${flags.timeout} s`,
  );
  try {
    const event = { ...(await readEvent(process.stdin)), ...(flags.codex && { program: "codex" }) };
    const { program, cwd, conversation } = event;
    const pid = program === "claude" ? Number(claudeVariable(event, "CLAUDE_PID")) : undefined;
    const reporter = { ...whereaboutsOf(flags, { program, cwd, pid }), conversation };
    // The board would take the agent to have moved to a process that outlives it.
    if (event.name !== "SessionEnd" && isOrphan(program, reporter.process, pid)) process.exit(0);
    if (flags.wake) clearTimeout(limit);
    await (flags.wake ? runWaiter : tell)(flags, event, reporter);
  } catch (problem) {
    giveUp(problem);
  }
  process.exit(0);
}

function giveUp(problem: unknown): never {
  warn(`postroom board hook: ${messageOf(problem)}`);
  process.exit(0);
}
