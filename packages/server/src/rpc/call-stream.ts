import { CALL_STREAM, type Envelope, envelopeBytes, writeEnvelope } from "@postroom/contracts/call-stream";
import { countItems, encode } from "@postroom/contracts/codec";
import { RefusalSchema } from "@postroom/contracts/refusal";
import { invalidField, Refusal } from "@postroom/shared/refusal";
import { refusalToFields } from "@postroom/shared/refusal-wire";
import { CallSpan } from "../tracing.js";
import { Frame } from "./frame.js";
import type { Call, Carrier, Route } from "./handlers.js";

/** Answers that are ready together share a frame, until it has this size. */
const GATHERED_BYTES_MAX = 64 * 1024;
/** About what the answer to a call takes, unless it is a page. A page waits for its own memory. */
const ANSWER_BYTES = 256;

export interface CallsFrame {
  readonly calls: readonly CarriedCall[];
}

interface CarriedCall {
  readonly id: number;
  readonly request?: { readonly case: string; readonly value: unknown };
  readonly trace?: object;
}

/** Runs one unary call as the dispatcher would, and gives its encoded response. */
export type ServeCarried = (route: Route, request: unknown) => Promise<Uint8Array>;

export function screenCalls(frame: Buffer): void {
  const { frameBytesMax, frameCallsMax } = CALL_STREAM;
  if (frame.length > frameBytesMax) throw invalidField("calls", `may take at most ${frameBytesMax} bytes`);
  if (countItems(frame) > frameCallsMax) throw invalidField("calls", `may be at most ${frameCallsMax}`);
}

/** A stream that carries unary calls. They start in order, and each is answered as soon as it is done. */
export class CallStream {
  readonly #routes: Carrier["carried"];
  readonly #call: Call;
  readonly #serve: ServeCarried;
  #running = 0;
  #onAllDone: (() => void) | undefined;
  #gathered: Envelope[] = [];
  #gatheredBytes = 0;
  /** Resolves when the caller's flow control has taken the latest answers. */
  #taken: Promise<void> | undefined;

  constructor(routes: Carrier["carried"], call: Call, serve: ServeCarried) {
    this.#routes = routes;
    this.#call = call;
    this.#serve = serve;
  }

  async run(frames: AsyncIterable<CallsFrame>): Promise<void> {
    try {
      for await (const { calls } of frames) {
        // No new work is taken while this caller leaves answers unread, or the process has no memory for it.
        await this.#taken;
        await this.#call.roomToSend(calls.length * ANSWER_BYTES);
        for (const call of calls) void this.#answer(call);
      }
    } finally {
      // However the stream ends, the calls already taken are answered first.
      if (this.#running > 0) await new Promise<void>((done) => (this.#onAllDone = done));
      this.#send();
      await this.#taken;
    }
  }

  async #answer({ id, request, trace }: CarriedCall): Promise<void> {
    this.#running++;
    const carried = this.#routes.get(request?.case ?? "");
    const span = carried && CallSpan.start(carried.route.method, trace);
    try {
      if (!carried) throw invalidField("request", `must be one of ${[...this.#routes.keys()].join(", ")}`);
      const serve = (): Promise<Uint8Array> => this.#serve(carried.route, request?.value);
      this.#gather(id, carried.field, await (span ? span.run(serve) : serve()));
      span?.end(undefined);
    } catch (error) {
      span?.end(error);
      if (error instanceof Refusal) {
        const refusal = encode(RefusalSchema, refusalToFields(error));
        this.#gather(id, CALL_STREAM.refusalField, refusal);
      } else this.#call.fail(error as Error);
    }
    if (--this.#running === 0) this.#onAllDone?.();
  }

  #gather(id: number, field: number, message: Uint8Array): void {
    if (this.#gathered.push({ id, field, message }) === 1) setImmediate(this.#send);
    this.#gatheredBytes += envelopeBytes(id, message.length);
    if (this.#gatheredBytes >= GATHERED_BYTES_MAX) this.#send();
  }

  readonly #send = (): void => {
    if (this.#gathered.length === 0) return;
    const frame = Frame.ofSize(this.#gatheredBytes);
    const target = frame.message;
    let at = 0;
    for (const envelope of this.#gathered) at = writeEnvelope(target, at, envelope);
    this.#gathered = [];
    this.#gatheredBytes = 0;
    this.#taken = this.#call.send(frame).catch(this.#call.fail);
  };
}
