export const START_MS = Date.UTC(2030, 0, 1);
/** What each event is taken to cost, so that time passes even in a loop that never sleeps. */
const EVENT_MS = 0.01;

/** Simulated time. Events run one at a time, in an order that depends on nothing outside. */
export class Clock {
  nowMs = 0;
  /** The next to run is last. */
  #events = [];

  /** Gives the function that cancels it. */
  after(delayMs, action) {
    const event = { atMs: this.nowMs + delayMs, action };
    this.#events.splice(this.#events.findLastIndex(({ atMs }) => atMs > event.atMs) + 1, 0, event);
    return () => {
      event.action = undefined;
    };
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Runs events until `work` settles, and fails if that takes more than `limitMs`. */
  run(work, limitMs) {
    return new Promise((resolve, reject) => {
      const end = (settle) => (outcome) => {
        this.#events = [];
        this.after = () => () => {};
        settle(outcome);
      };
      this.fail = end(reject);
      work().then(end(resolve), this.fail);
      // A real turn of the event loop lies between two events, so all that the first set off has run.
      const next = () => {
        while (this.#events.length > 0 && !this.#events.at(-1).action) this.#events.pop();
        const event = this.#events.pop();
        if (!event || this.nowMs > limitMs) return this.fail(new Error("the run is stuck"));
        this.nowMs = Math.max(this.nowMs + EVENT_MS, event.atMs);
        setImmediate(next);
        try {
          event.action();
        } catch (error) {
          this.fail(error);
        }
      };
      setImmediate(next);
    });
  }
}
