import { setTimeout as delay } from "node:timers/promises";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import type { HealthTracker } from "./health-tracker.js";

/** Work that is done again and again, one round at a time. While it fails, the board is not healthy. */
export class RepeatingTask {
  readonly #health: HealthTracker;
  readonly #name: string;
  readonly #pauseMs: number;
  readonly #retryMs: number;
  readonly #stopping = new AbortController();
  #running: Promise<void> = Promise.resolve();
  /** Why the last round failed, if it did. */
  problem: string | undefined;

  /** It waits `pauseMs` after a round that succeeded, and `retryMs` after one that failed. */
  constructor(health: HealthTracker, name: string, pauseMs: number, retryMs: number) {
    this.#health = health;
    this.#name = name;
    this.#pauseMs = pauseMs;
    this.#retryMs = retryMs;
  }

  /** Resolves after the first round. A StartupError is thrown if that round has it, and later stops the process. */
  async start(round: (signal: AbortSignal) => Promise<void>): Promise<void> {
    await this.#attempt(round);
    this.startLater(round);
  }

  /** As `start`, without waiting for a first round. */
  startLater(round: (signal: AbortSignal) => Promise<void>): void {
    this.#running = this.#repeat(round).catch((error: Error) => {
      if (!this.#stopping.signal.aborted) this.#health.fail(error);
    });
  }

  /** Resolves once the round in progress is over. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#running;
  }

  async #repeat(round: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const waitMs = this.problem ? this.#retryMs : this.#pauseMs;
      if (waitMs > 0) await delay(waitMs, undefined, { signal });
      await this.#attempt(round);
    }
  }

  async #attempt(round: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { signal } = this.#stopping;
    try {
      await round(signal);
      this.problem = undefined;
    } catch (error) {
      if (error instanceof StartupError || signal.aborted) throw error;
      this.problem = messageOf(error);
    }
    this.#health.report(this.#name, this.problem);
  }
}
