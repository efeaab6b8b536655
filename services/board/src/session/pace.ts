import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 4;

/** The turn that the last task to rest has been given. */
let lastTurn: Promise<void> = Promise.resolve();

/**
 * Keeps a long task from holding the event loop: `if (pace.isDue) await pace.rest()`. Resting tasks go on
 * one in each turn of the loop, so a short request waits for one slice however many long ones there are.
 */
export class Pace {
  #dueMs = performance.now() + SLICE_MS;

  get isDue(): boolean {
    return performance.now() >= this.#dueMs;
  }

  async rest(): Promise<void> {
    lastTurn = lastTurn.then(() => nextTurn());
    await lastTurn;
    this.#dueMs = performance.now() + SLICE_MS;
  }
}
