import { setTimeout as delay } from "node:timers/promises";

export const PAUSE_MS_MIN = 25;
export const PAUSE_MS_MAX = 1000;

/** Pauses that double, with jitter so that the clients of a restarted server do not return as one. */
export class Backoff {
  #pauseMs = PAUSE_MS_MIN;

  reset(): void {
    this.#pauseMs = PAUSE_MS_MIN;
  }

  /** Throws the signal's reason if it aborts. */
  async pause(signal: AbortSignal): Promise<void> {
    const jitteredMs = this.#pauseMs * (0.5 + Math.random() / 2);
    this.#pauseMs = Math.min(this.#pauseMs * 2, PAUSE_MS_MAX);
    await delay(jitteredMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}
