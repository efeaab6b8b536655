// Each program's way of starting a turn for an agent that sits at its prompt.

import { writeSync } from "node:fs";
import { basename } from "node:path";
import { executableOf } from "@postroom/client/agent/agent-process";
import type { Reporter } from "./lean-board.js";
import { NUDGE } from "./rules.js";

const QUEUE_MS_MAX = 15_000;

/** A hook with `asyncRewake` wakes its agent by exiting 2. */
export function nudgeClaude(): never {
  writeSync(2, `${NUDGE}\n`);
  process.exit(2);
}

/** Gives whether Codex took the message. The running Codex is preferred to whichever is on the PATH. */
export async function nudgeCodex({ process, conversation }: Reporter): Promise<boolean> {
  const { execFile } = await import("node:child_process");
  const running = executableOf(process);
  const codex = basename(running) === "codex" ? running : "codex";
  const args = ["queue", "--thread", conversation, "--message", NUDGE];
  return new Promise((resolve) =>
    execFile(codex, args, { timeout: QUEUE_MS_MAX }, (error) => resolve(!error)),
  );
}
