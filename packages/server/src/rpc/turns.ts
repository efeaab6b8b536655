import { FairQueue, type Ticket } from "./fair-queue.js";

/** How long turns follow one another before the event loop gets to read its sockets. */
const SLICE_MS = 3;

/**
 * Shares the main thread among calls that have much to do. Each asks for a turn before each short step, so
 * thousands of them together hold the event loop no longer than a slice and one step.
 */
export class Turns {
  readonly #waiting = new FairQueue<() => void>();
  #running = false;
  #sliceEndMs = 0;

  next(ticket: Ticket): Promise<void> {
    if (!this.#running) setImmediate(this.#startSlice);
    this.#running = true;
    return new Promise((proceed) => this.#waiting.add(ticket, proceed));
  }

  readonly #startSlice = (): void => {
    this.#sliceEndMs = performance.now() + SLICE_MS;
    this.#giveTurn();
  };

  readonly #giveTurn = (): void => {
    this.#waiting.shift()?.();
    // A tick that is queued from a microtask runs once no microtask is left, and so after the whole step.
    void Promise.resolve().then(this.#queueTurnEnd);
  };

  readonly #queueTurnEnd = (): void => process.nextTick(this.#endTurn);

  readonly #endTurn = (): void => {
    if (this.#waiting.empty) this.#running = false;
    else if (performance.now() < this.#sliceEndMs) this.#giveTurn();
    else setImmediate(this.#startSlice);
  };
}
