import { until } from "../support.js";

const CALL_MS_MAX = 5000;
const [DEADLINE_EXCEEDED, UNAVAILABLE, CANCELLED] = [4, 14, 1];

/** Three brokers of 2.10 under load can take a minute over one step on two cores. */
const STALL_MS = 240_000;

/** Callers that run side by side. The first error of any of them fails the next wait. */
export class Callers {
  stopping = false;
  #loops = [];
  #failure;

  constructor(scope) {
    scope.defer(() => {
      this.stopping = true;
    });
  }

  /** Runs `step` again and again, until `stop`. `who` names the caller if it fails. */
  repeat(step, who) {
    const loop = async () => {
      while (!this.stopping) await step();
    };
    this.add(loop(), who);
  }

  /** Takes in work that `stop` waits for. */
  add(work, who) {
    this.#loops.push(this.guard(work, who));
  }

  /** Gives the result of `work`, or nothing if it fails, in which case the next wait does. */
  guard(work, who = "a caller") {
    return work.catch((error) => {
      this.#failure ??= new Error(`${who} failed: ${error.message}`, { cause: error });
    });
  }

  async until(what, condition) {
    await until(what, () => this.#failure ?? condition(), STALL_MS);
    if (this.#failure) throw this.#failure;
  }

  async stop() {
    this.stopping = true;
    let stopped = false;
    Promise.all(this.#loops).then(() => {
      stopped = true;
    });
    await this.until("the callers stop", () => stopped);
  }
}

/** Options for a stock client's call that fails instead of waiting out a fault. */
export function soon(withinMs = CALL_MS_MAX) {
  return { deadline: Date.now() + withinMs, waitForReady: false };
}

/** Options for a ChatClient that outlasts every fault, and soon turns from a frozen replica. */
export const PERSISTENT = { timeoutMs: 120_000, keepaliveMs: 1000 };

export function isOutage(error) {
  return [DEADLINE_EXCEEDED, UNAVAILABLE, CANCELLED].includes(error.code);
}

/** A step that an outage only cuts short. */
export function despiteOutages(step, expected = isOutage) {
  return () => step().catch((error) => (expected(error) ? undefined : Promise.reject(error)));
}
