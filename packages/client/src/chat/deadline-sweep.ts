import { TIMER_MS_MAX } from "@postroom/shared/timer";

/** Deadlines are looked for no more often than this, since each look scans all the calls. */
const SWEEP_MS_MIN = 20;

export interface Timed {
  readonly timeoutMs: number;
  /** On the clock of `performance.now`. */
  readonly deadlineMs: number;
}

/** One timer for the deadlines of many calls. It does not keep the process alive. */
export class DeadlineSweep<Call extends Timed> {
  readonly #waiting: () => Iterable<Call>;
  readonly #expire: (call: Call) => void;
  #atMs = Infinity;
  #timer: NodeJS.Timeout | undefined;

  /** `waiting` gives the calls that have no answer yet. */
  constructor(waiting: () => Iterable<Call>, expire: (call: Call) => void) {
    this.#waiting = waiting;
    this.#expire = expire;
  }

  watch({ deadlineMs }: Call): void {
    if (deadlineMs < this.#atMs) this.#sweepAt(deadlineMs);
  }

  stop(): void {
    this.#sweepAt(Infinity);
  }

  #sweepAt(atMs: number): void {
    clearTimeout(this.#timer);
    this.#atMs = atMs;
    if (atMs === Infinity) return;
    const inMs = Math.min(Math.max(atMs - performance.now(), SWEEP_MS_MIN), TIMER_MS_MAX);
    this.#timer = setTimeout(() => this.#sweep(), inMs).unref();
  }

  #sweep(): void {
    const nowMs = performance.now();
    let nextMs = Infinity;
    for (const call of this.#waiting()) {
      if (call.deadlineMs > nowMs) nextMs = Math.min(nextMs, call.deadlineMs);
      else this.#expire(call);
    }
    this.#sweepAt(nextMs);
  }
}
