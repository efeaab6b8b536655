import { writeSync } from "node:fs";
import { inspect } from "node:util";

/**
 * Ends the process as a crash would, once its memory may differ from what is stored. An orderly stop would go on
 * answering from that memory, and then save it. Calls are cut off, so none is told that nothing was written.
 */
export function halt(error: unknown): never {
  try {
    const cause = error instanceof Error ? error.stack : inspect(error);
    writeSync(2, `stopping at once, to start again from what is stored: ${cause}\n`);
  } finally {
    // An exit waits for LMDB's thread, which may be waiting for this one. But a container's first process ignores
    // its own SIGKILL.
    process.kill(process.pid, "SIGKILL");
    process.exit(1);
  }
}

/** Runs the step that brings memory up to a write that is stored. If it throws, the process halts. */
export function followStored<T>(step: () => T): T {
  try {
    return step();
  } catch (error) {
    halt(error);
  }
}
