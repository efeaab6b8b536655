import type { DescMethod } from "@bufbuild/protobuf";
import { CALL_STREAM, type Envelope, envelopeBytes, writeEnvelope } from "@postroom/contracts/call-stream";
import { CallStreamResponseSchema, CarriedCallSchema } from "@postroom/contracts/chat";
import { decode, encode } from "@postroom/contracts/codec";
import type { CarriedAnswer } from "@postroom/contracts/plain-chat";
import { refusalFromFields } from "@postroom/shared/refusal-wire";
import { deadlinePassed, endedEarly, interrupted } from "../errors.js";
import { PINNED_BYTES_MAX } from "../plain.js";
import type { Attempt } from "../transport/attempt.js";
import { onAbort } from "../transport/on-abort.js";
import { CallSpan } from "../transport/tracing.js";
import { DeadlineSweep, type Timed } from "./deadline-sweep.js";

/** An open stream keeps the process alive, so one is ended after this long without work. */
const IDLE_MS = 250;
/** Calls are spread over several frames, so that this process and the server each have one to work on. */
const SPREAD_FRAMES = 2;
const SPREAD_FRAME_MIN = 8;
const FIELDS = new Map(CarriedCallSchema.fields.map(({ localName, number }) => [localName, number]));

export interface CarriedCall extends Timed {
  readonly signal: AbortSignal | undefined;
  resolve(response: unknown): void;
  /** Hears of the call's refusal, or of the stream's failure. */
  fail(error: Error): void;
  /** Hears that the deadline has passed, or that the signal has aborted. */
  reject(reason: unknown): void;
}

interface Waiting extends Timed {
  readonly id: number;
  readonly call: CarriedCall;
  readonly unlisten: (() => void) | undefined;
  readonly span: CallSpan | undefined;
}

/** One CallStream call. It sends the requests that are made together in one frame, and never retries. */
export class CallStream {
  readonly attempt: Attempt;
  /** What broke the stream, as opposed to the refusal of one call. */
  failure: unknown;
  /** By id. A call that was given up keeps its id until the server can no longer answer it. */
  readonly #calls: Array<Waiting | "dropped" | undefined> = [];
  readonly #freeIds: number[] = [];
  readonly #deadlines = new DeadlineSweep(
    () => this.#waiting(),
    (waiting) => this.#giveUp(waiting, deadlinePassed(waiting.timeoutMs, undefined)),
  );
  readonly #unsent: Envelope[] = [];
  #waitingCount = 0;
  #sending = false;
  #usedLately = false;
  #gaveUp = false;
  #takesCalls = true;

  constructor(attempt: Attempt) {
    this.attempt = attempt;
  }

  get takesCalls(): boolean {
    return this.#takesCalls;
  }

  /** Returns when the stream has been idle. If it breaks, its unanswered calls hear why, and this throws. */
  async run(): Promise<void> {
    const idleTimer = setInterval(() => this.#endIfIdle(), IDLE_MS);
    try {
      for (let frame = await this.attempt.read(); frame; frame = await this.attempt.read()) {
        for (const answer of decode(CallStreamResponseSchema, frame, PINNED_BYTES_MAX).answers)
          this.#answer(answer);
      }
      if (this.#waitingCount > 0) {
        throw endedEarly(this.attempt.replica.address);
      }
    } catch (error) {
      this.failure = error;
      this.#takesCalls = false;
      for (const waiting of this.#waiting()) this.#remove(waiting, error).fail(error as Error);
      throw error;
    } finally {
      this.#takesCalls = false;
      clearInterval(idleTimer);
      this.#deadlines.stop();
      this.attempt.cancel();
    }
  }

  add(method: DescMethod, message: Uint8Array, call: CarriedCall): void {
    const id = this.#freeIds.pop() ?? this.#calls.length;
    const { signal, timeoutMs, deadlineMs } = call;
    const unlisten = signal && onAbort(signal, () => this.#giveUp(waiting, signal.reason));
    const span = CallSpan.start(method);
    const waiting: Waiting = { id, call, timeoutMs, deadlineMs, unlisten, span };
    this.#calls[id] = waiting;
    this.#waitingCount++;
    this.#deadlines.watch(waiting);
    const rest = span && encode(CarriedCallSchema, { trace: span.context });
    this.#unsent.push({ id, field: FIELDS.get(method.localName) ?? 0, message, rest });
    this.#usedLately = true;
    // The next tick comes after every caller that is ready to run, and before any wait for I/O.
    if (!this.#sending) process.nextTick(() => this.#send());
    this.#sending = true;
  }

  /** Takes no more calls, and ends once the present ones are answered. */
  retire(): void {
    this.#takesCalls = false;
  }

  async #send(): Promise<void> {
    while (this.#unsent.length > 0 && this.attempt.open) await this.attempt.write(this.#takeFrame());
    this.#sending = false;
  }

  #takeFrame(): Buffer {
    const spread = Math.max(SPREAD_FRAME_MIN, Math.ceil(this.#waitingCount / SPREAD_FRAMES));
    const countMax = Math.min(CALL_STREAM.frameCallsMax, spread);
    const taken: Envelope[] = [];
    let [seen, bytes] = [0, 0];
    for (const envelope of this.#unsent) {
      const size = envelopeBytes(envelope.id, envelope.message.length, envelope.rest?.length);
      if (taken.length === countMax || bytes + size > CALL_STREAM.frameBytesMax) break;
      seen++;
      if (this.#calls[envelope.id] === "dropped") this.#free(envelope.id);
      else {
        taken.push(envelope);
        bytes += size;
      }
    }
    this.#unsent.splice(0, seen);
    const frame = Buffer.allocUnsafe(bytes);
    let at = 0;
    for (const envelope of taken) at = writeEnvelope(frame, at, envelope);
    return frame;
  }

  #answer({ id, outcome }: CarriedAnswer): void {
    const waiting = this.#calls[id];
    if (!waiting) return;
    if (!outcome) throw interrupted(this.attempt.replica.address, "a call was left unanswered");
    if (waiting !== "dropped") {
      const refusal = outcome.case === "refusal" ? refusalFromFields(outcome.value) : undefined;
      const call = this.#remove(waiting, refusal);
      if (refusal) call.fail(refusal);
      else call.resolve(outcome.value);
    }
    this.#free(id);
  }

  /** The call is not sent if it is still unsent, and its answer is dropped. */
  #giveUp(waiting: Waiting, reason: unknown): void {
    this.#gaveUp = true;
    this.#remove(waiting, reason).reject(reason);
  }

  #remove({ id, call, unlisten, span }: Waiting, error: unknown): CarriedCall {
    span?.end(error);
    this.#calls[id] = "dropped";
    this.#waitingCount--;
    unlisten?.();
    return call;
  }

  #free(id: number): void {
    this.#calls[id] = undefined;
    this.#freeIds.push(id);
  }

  #waiting(): Waiting[] {
    return this.#calls.filter((call) => typeof call === "object");
  }

  #endIfIdle(): void {
    if (this.#waitingCount === 0 && !this.#usedLately) {
      this.retire();
      // A server that left a call unanswered may be frozen, and would not end the stream either.
      if (this.#gaveUp)
        this.attempt.cancel(interrupted(this.attempt.replica.address, "no answer came in time"));
      else this.attempt.end();
    }
    this.#usedLately = false;
  }
}
