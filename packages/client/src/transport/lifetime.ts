import { startTimer } from "@postroom/shared/timer";
import { deadlinePassed } from "../errors.js";
import { onAbort } from "./on-abort.js";

/** One call across all its attempts. It is over at its deadline, or when any of its signals aborts. */
export class Lifetime {
  /** Named in the deadline's error, which would otherwise not say what went wrong. */
  lastFailure: Error | undefined;
  readonly #abort = new AbortController();
  readonly #undo: Array<() => void> = [];
  #over = false;

  /** `spentMs` of the timeout have gone already. */
  constructor(signals: ReadonlyArray<AbortSignal | undefined>, timeoutMs = Infinity, spentMs = 0) {
    for (const signal of signals) {
      if (signal?.aborted) this.abort(signal.reason);
      else if (signal) this.#undo.push(onAbort(signal, () => this.abort(signal.reason)));
    }
    if (timeoutMs === Infinity) return;
    this.#undo.push(
      startTimer(timeoutMs - spentMs, () => this.abort(deadlinePassed(timeoutMs, this.lastFailure))),
    );
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** As `signal.throwIfAborted`, which is too slow to call for each message. */
  throwIfOver(): void {
    if (this.#over) throw this.signal.reason;
  }

  abort(reason: unknown): void {
    this.#over = true;
    this.#abort.abort(reason);
  }

  release(): void {
    for (const step of this.#undo) step();
  }
}
