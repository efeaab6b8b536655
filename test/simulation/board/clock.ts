import { vi } from "vitest";

export const START_MS = Date.UTC(2030, 0, 1);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Time that passes only from one timer to the next. Vitest's fake timers would take a third of a run. */
export class Clock {
  elapsedMs = 0;
  /** The one that is due first is last. */
  #timers = [];

  /** Takes the place of the global clocks and timers, until the result is called. */
  install() {
    const real = [Date.now, performance.now];
    Date.now = () => START_MS + this.elapsedMs;
    performance.now = () => this.elapsedMs;
    const clear = (timer) => Object.assign(timer ?? {}, { run: undefined });
    vi.stubGlobal("setTimeout", (run, ms) => this.#add({ run }, ms));
    vi.stubGlobal("setInterval", (run, ms) => this.#add({ run, everyMs: ms }, ms));
    vi.stubGlobal("clearTimeout", clear);
    vi.stubGlobal("clearInterval", clear);
    return () => {
      [Date.now, performance.now] = real;
      vi.unstubAllGlobals();
    };
  }

  /** Lets all promises settle that can, and then runs the next timer. False if none is due within `waitMs`. */
  async step(waitMs) {
    await new Promise(process.nextTick);
    if (!(this.#timers.at(-1)?.dueMs <= this.elapsedMs + waitMs)) return false;
    const timer = this.#timers.pop();
    if (!timer.run) return true;
    this.elapsedMs = timer.dueMs;
    if (timer.everyMs) this.#add(timer, timer.everyMs);
    timer.run();
    return true;
  }

  #add(timer, ms) {
    timer.dueMs = this.elapsedMs + Math.ceil(ms);
    this.#timers.splice(this.#timers.findLastIndex(({ dueMs }) => dueMs > timer.dueMs) + 1, 0, timer);
    return timer;
  }
}
