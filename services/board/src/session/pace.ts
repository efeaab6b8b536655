import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit from "p-limit";

const SLICE_MS = 4;

const oneAtATime = pLimit(1);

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
    await oneAtATime(() => nextTurn());
    this.#dueMs = performance.now() + SLICE_MS;
  }
}
