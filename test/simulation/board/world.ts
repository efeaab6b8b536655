import { Random } from "../random.js";
import { Clock } from "./clock.js";

/** A run takes a few thousand. One that is not over after these has a call that never ends. */
const TIMERS_MAX = 200_000;

/** What all parts of one run share: its choices, its clock, its trace and its first failure. */
export class World {
  random;
  /** How often each kind of thing has happened. */
  counts = {};
  #clock = new Clock();
  #happenings = [];
  #failure;

  constructor(seed) {
    this.random = new Random(seed);
  }

  get trace() {
    const show = (_, value) => (typeof value === "bigint" ? Number(value) : value);
    return this.#happenings.map(
      ({ ms, who, what, detail }) => `${ms} ${who}: ${what} ${JSON.stringify(detail, show) ?? ""}`,
    );
  }

  note(who, what, detail) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.#happenings.push({ ms: this.#clock.elapsedMs, who, what, detail });
  }

  /** Ends the run. A check that only threw might be taken by the board for a failure of its store. */
  fail = (error) => {
    if (!this.#failure) this.note("world", "FAILURE", error.message);
    this.#failure ??= error;
  };

  /** Runs `story` on the simulated clock, until it is over and has left no timer. */
  async run(story) {
    const uninstall = this.#clock.install();
    let isOver = false;
    story().then(() => {
      isOver = true;
    }, this.fail);
    try {
      // Even a run that has failed finishes its millisecond, or it might leave `Pace` blocked for the next.
      for (let timers = 0; timers < TIMERS_MAX; timers++)
        if (!(await this.#clock.step(this.#failure ? 0 : Infinity))) break;
    } finally {
      uninstall();
    }
    if (this.#failure || !isOver) throw this.#failure ?? new Error("a call never ended");
  }
}
