import { spawn } from "node:child_process";
import { once } from "node:events";
import { causeOf } from "@postroom/shared/system-error";
import { startTimer } from "@postroom/shared/timer";
import { duration } from "../../terminal/format.js";
import { jsonText } from "../../terminal/output.js";
import type { Notice } from "./notices.js";

/** The user's command, which tells a person. */
export interface Notifier {
  readonly file: string;
  readonly args: readonly string[];
  readonly timeoutMs: number;
}

/** Runs it once, and gives what went wrong, or an empty text. */
export async function runNotifier(notifier: Notifier, notice: Notice, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const problem = await problemOfRun(notifier, `${jsonText(notice)}\n`, signal).catch(
    (error: unknown) => `could not be run (${causeOf(error)})`,
  );
  signal.throwIfAborted();
  return problem;
}

async function problemOfRun(
  { file, args, timeoutMs }: Notifier,
  input: string,
  signal: AbortSignal,
): Promise<string> {
  // It leads a process group, so that whatever it has started can be killed with it.
  const child = spawn(file, args, { stdio: ["pipe", "inherit", "inherit"], detached: true });
  let wasKilled = false;
  const kill = (): void => {
    wasKilled = true;
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
  };
  const stopTimer = startTimer(timeoutMs, kill);
  signal.addEventListener("abort", kill);
  try {
    const exit = once(child, "exit");
    // A command need not read its input.
    child.stdin.on("error", () => {}).end(input);
    const [code, signalName] = await exit;
    if (wasKilled) return `was killed after ${duration(timeoutMs)}`;
    return code === 0 ? "" : `ended with ${code ?? signalName}`;
  } finally {
    stopTimer();
    signal.removeEventListener("abort", kill);
    child.stdin?.destroy();
  }
}
