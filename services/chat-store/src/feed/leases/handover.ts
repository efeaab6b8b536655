import type { SentFrames } from "../positions/sent-frames.js";

/**
 * The slots that a worker is giving up. Nothing more is sent from them, but it keeps them until it has committed
 * what it was sent, so that the next worker neither repeats that nor overtakes it.
 */
export class Handover {
  readonly #sent: SentFrames;
  readonly #patienceMs: number;
  #slots: readonly number[] = [];
  #sinceMs = 0;

  /** A worker that makes no commit for `patienceMs` is not waited for. */
  constructor(sent: SentFrames, patienceMs: number) {
    this.#sent = sent;
    this.#patienceMs = patienceMs;
  }

  /** The slots that another worker may now take. */
  get finished(): number[] {
    const silent = Math.min(performance.now() - this.#sinceMs, this.#sent.waitedMs) > this.#patienceMs;
    return this.#slots.filter((slot) => silent || this.#sent.isCommitted(slot));
  }

  giveUp(slots: readonly number[]): void {
    if (slots.some((slot) => !this.#slots.includes(slot))) this.#sinceMs = performance.now();
    this.#slots = slots;
  }
}
