import { AppendStreamResponseSchema } from "@postroom/contracts/chat";
import type { Refusal } from "@postroom/shared/refusal";
import { refusalFromFields } from "@postroom/shared/refusal-wire";
import { endedEarly, interrupted, isRetryable } from "../errors.js";
import { decode } from "../plain.js";
import type { Attempt } from "../transport/attempt.js";
import type { AppendQueue, Limits, PendingAppend } from "./append-queue.js";

const FRAMES_IN_FLIGHT_MAX = 16;
/** An open stream keeps the process alive, so one is ended after this long without work. */
const IDLE_MS = 250;

/** One AppendStream call: sends the queue in pipelined frames, and settles appends as they are answered. */
export class AppendStream {
  /** Whether the server has stored anything for this stream. */
  progressed = false;
  readonly #attempt: Attempt;
  readonly #queue: AppendQueue;
  readonly #frameLimits: Limits;
  readonly #inFlight: PendingAppend[][] = [];
  #writing = false;
  #usedLately = false;
  #ending = false;

  constructor(attempt: Attempt, queue: AppendQueue, frameLimits: Limits) {
    this.#attempt = attempt;
    this.#queue = queue;
    this.#frameLimits = frameLimits;
  }

  /**
   * Returns when the stream has been idle, and throws when it breaks or an append is worth a retry. The
   * server then refuses that room's later appends on this stream, so a new stream keeps the room's order.
   */
  async run(): Promise<void> {
    const idleTimer = setInterval(() => this.#endIfIdle(), IDLE_MS);
    try {
      this.#queue.rewind();
      void this.send();
      for (let frame = await this.#attempt.read(); frame; frame = await this.#attempt.read()) {
        this.#settle(frame);
        void this.send();
      }
      if (!this.#ending) throw endedEarly(this.#attempt.replica.address);
    } finally {
      clearInterval(idleTimer);
      this.#attempt.cancel();
    }
  }

  /** Sends what the queue holds, as far as flow control allows. */
  async send(): Promise<void> {
    if (this.#writing || this.#ending) return;
    this.#writing = true;
    while (this.#attempt.open && this.#inFlight.length < FRAMES_IN_FLIGHT_MAX) {
      const appends = this.#queue.takeFrame(this.#frameLimits);
      if (appends.length === 0) break;
      this.#inFlight.push(appends);
      this.#usedLately = true;
      await this.#attempt.write(Buffer.concat(appends.map(({ bytes }) => bytes)));
    }
    this.#writing = false;
  }

  #settle(frame: Buffer): void {
    const appends = this.#inFlight.shift() ?? [];
    const { results } = decode(AppendStreamResponseSchema, frame);
    let retryable: Refusal | undefined;
    for (const [index, append] of appends.entries()) {
      const result = results[index];
      if (!result) throw interrupted(this.#attempt.replica.address, "an append was left unanswered");
      const refusal = result.refusal && refusalFromFields(result.refusal);
      if (!refusal) {
        this.progressed = true;
        this.#queue.resolve(append, result);
      } else if (isRetryable(refusal)) {
        append.refusals++;
        retryable ??= refusal;
      } else this.#queue.reject(append, refusal);
    }
    if (retryable) throw retryable;
    this.#queue.lastFailure = undefined;
  }

  #endIfIdle(): void {
    if (this.#queue.size === 0 && !this.#usedLately && !this.#ending) {
      this.#ending = true;
      // Frames still in flight hold only appends that were given up, so their answers are not awaited.
      if (this.#inFlight.length === 0) this.#attempt.end();
      else this.#attempt.cancel(interrupted(this.#attempt.replica.address, "no answer came in time"));
    }
    this.#usedLately = false;
  }
}
