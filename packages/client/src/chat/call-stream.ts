import { fromBinary } from "@bufbuild/protobuf";
import {
  CALL_STREAM,
  type Envelope,
  envelopeBytes,
  readEnvelopes,
  writeEnvelope,
} from "@postroom/contracts/call-stream";
import { RefusalSchema } from "@postroom/contracts/refusal";
import { refusalFromFields } from "@postroom/shared/refusal-wire";
import { endedEarly, interrupted } from "../errors.js";
import type { Attempt } from "../transport/attempt.js";

/** An open stream keeps the process alive, so one is ended after this long without work. */
const IDLE_MS = 250;
const ID_END = 2 ** 32;
/** Calls are spread over several frames, so that this process and the server each have one to work on. */
const SPREAD_FRAMES = 2;
const SPREAD_FRAME_MIN = 8;

/** Hears of a call's response, or of its refusal or the stream's failure. */
export type OnAnswer = (answer: Uint8Array | Error) => void;

/** One CallStream call. It sends the requests that are made together in one frame, and never retries. */
export class CallStream {
  readonly attempt: Attempt;
  /** What broke the stream, as opposed to the refusal of one call. */
  failure: unknown;
  readonly #unanswered = new Map<number, OnAnswer>();
  readonly #unsent: Envelope[] = [];
  #nextId = 1;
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
        for (const envelope of readEnvelopes(frame)) this.#answer(envelope);
      }
      if (this.#unanswered.size > 0) {
        throw endedEarly(this.attempt.replica.address);
      }
    } catch (error) {
      this.failure = error;
      this.#takesCalls = false;
      for (const onAnswer of this.#unanswered.values()) onAnswer(error as Error);
      throw error;
    } finally {
      this.#takesCalls = false;
      clearInterval(idleTimer);
      this.attempt.cancel();
    }
  }

  /** Gives the call's id. */
  add(field: number, message: Uint8Array, onAnswer: OnAnswer): number {
    const id = this.#nextId++;
    if (this.#nextId === ID_END) this.retire();
    this.#unanswered.set(id, onAnswer);
    this.#unsent.push({ id, field, message });
    this.#usedLately = true;
    // The next tick comes after every caller that is ready to run, and before any wait for I/O.
    if (!this.#sending) process.nextTick(() => this.#send());
    this.#sending = true;
    return id;
  }

  /** The call is not sent if it is still waiting, and its answer is dropped. */
  giveUp(id: number): void {
    this.#gaveUp = true;
    this.#unanswered.delete(id);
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
    const spread = Math.max(SPREAD_FRAME_MIN, Math.ceil(this.#unanswered.size / SPREAD_FRAMES));
    const countMax = Math.min(CALL_STREAM.frameCallsMax, spread);
    const taken: Envelope[] = [];
    let [seen, bytes] = [0, 0];
    for (const envelope of this.#unsent) {
      const size = envelopeBytes(envelope.id, envelope.message.length);
      if (taken.length === countMax || bytes + size > CALL_STREAM.frameBytesMax) break;
      seen++;
      if (!this.#unanswered.has(envelope.id)) continue;
      taken.push(envelope);
      bytes += size;
    }
    this.#unsent.splice(0, seen);
    const frame = Buffer.allocUnsafe(bytes);
    let at = 0;
    for (const envelope of taken) at = writeEnvelope(frame, at, envelope);
    return frame;
  }

  #answer({ id, field, message }: Envelope): void {
    const onAnswer = this.#unanswered.get(id);
    const refused = field === CALL_STREAM.refusalField;
    const answer = refused ? refusalFromFields(fromBinary(RefusalSchema, message)) : message;
    this.#unanswered.delete(id);
    onAnswer?.(answer);
  }

  #endIfIdle(): void {
    if (this.#unanswered.size === 0 && !this.#usedLately) {
      this.retire();
      // A server that left a call unanswered may be frozen, and would not end the stream either.
      if (this.#gaveUp)
        this.attempt.cancel(interrupted(this.attempt.replica.address, "no answer came in time"));
      else this.attempt.end();
    }
    this.#usedLately = false;
  }
}
