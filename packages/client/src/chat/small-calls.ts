import type { DescMessage } from "@bufbuild/protobuf";
import { CarriedCallSchema, ChatStoreService } from "@postroom/contracts/chat";
import { Refusal } from "@postroom/shared/refusal";
import { startTimer } from "@postroom/shared/timer";
import { deadlinePassed } from "../errors.js";
import { type CallOptions, checkCallOptions, timeoutOf } from "../options.js";
import { decode, encode } from "../plain.js";
import { Backoff } from "../transport/backoff.js";
import type { Connection, Method, Response } from "../transport/connection.js";
import type { Lifetime } from "../transport/lifetime.js";
import { onAbort } from "../transport/on-abort.js";
import { CallStream } from "./call-stream.js";
import { decodePage, type MessagePage } from "./codec.js";

/** After a stream fails, calls go one by one for this long. */
const PAUSE_MS = 1000;
/** A valid request is far smaller. A larger one goes alone, to get its own refusal. */
const REQUEST_BYTES_MAX = 4096;
/** A larger page would hold up the small answers that share its stream. */
const PAGE_MESSAGES_MAX = 200;
const FIELDS = new Map(CarriedCallSchema.fields.map(({ localName, number }) => [localName, number]));

/**
 * Calls that are safe to repeat, and cost less than gRPC's own work for a call. One at a time they go as unary
 * calls, and several at once share a stream. A call that is refused there for a reason that may pass waits, and is
 * carried again: unary calls would cost a busy server more. Only if the stream itself fails do they take its place.
 */
export class SmallCalls {
  readonly #connection: Connection;
  #stream: CallStream | undefined;
  #unaryCount = 0;
  #pausedUntilMs = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async call<Out extends DescMessage>(
    method: Method<Out>,
    request: unknown,
    options?: CallOptions,
  ): Promise<Response<Out>> {
    return decode<Out>(method.output, await this.#exchange(method, request, options));
  }

  async fetch(request: { limit?: number }, options?: CallOptions): Promise<MessagePage> {
    const { fetch } = ChatStoreService.method;
    const large = (request?.limit ?? 0) > PAGE_MESSAGES_MAX;
    return decodePage(
      await (large
        ? this.#unary(fetch, encode(fetch.input, request), this.#lifetime(options))
        : this.#exchange(fetch, request, options)),
    );
  }

  async #exchange(method: Method<DescMessage>, request: unknown, options?: CallOptions): Promise<Uint8Array> {
    const encoded = encode(method.input, request);
    const shares = encoded.length <= REQUEST_BYTES_MAX && (this.#stream?.takesCalls || this.#unaryCount > 0);
    const stream = shares ? this.#streamToUse() : undefined;
    if (!stream) return this.#unary(method, encoded, this.#lifetime(options));

    if (options !== undefined) checkCallOptions(options);
    options?.signal?.throwIfAborted();
    const startedMs = performance.now();
    const answer = await this.#carry(stream, method, encoded, options);
    if (answer instanceof Uint8Array) return answer;
    const lifetime = this.#lifetime(options, performance.now() - startedMs);
    return this.#retry(method, encoded, lifetime, stream, answer).finally(() => lifetime.release());
  }

  async #retry(
    method: Method<DescMessage>,
    request: Uint8Array,
    lifetime: Lifetime,
    firstStream: CallStream,
    firstFailure: Error,
  ): Promise<Uint8Array> {
    const backoff = new Backoff();
    let stream: CallStream | undefined = firstStream;
    let answer: Uint8Array | Error = firstFailure;
    while (answer instanceof Refusal && answer !== stream.failure) {
      await this.#connection.recover(answer, stream.attempt, lifetime, backoff);
      stream = this.#streamToUse();
      if (!stream) break;
      answer = await this.#carry(stream, method, request, { signal: lifetime.signal, timeoutMs: Infinity });
    }
    return answer instanceof Uint8Array ? answer : this.#unary(method, request, lifetime);
  }

  #streamToUse(): CallStream | undefined {
    if (this.#stream && !this.#connection.stillUses(this.#stream.attempt)) this.#stream.retire();
    if (this.#stream?.takesCalls) return this.#stream;
    if (performance.now() < this.#pausedUntilMs) return undefined;
    const lifetime = this.#connection.lifetime();
    this.#stream = new CallStream(this.#connection.attempt(ChatStoreService.method.callStream, lifetime));
    this.#stream
      .run()
      .catch(() => this.#pause())
      .finally(() => lifetime.release());
    return this.#stream;
  }

  /** Rejects only at the call's deadline, or when its signal aborts. */
  #carry(
    stream: CallStream,
    method: Method<DescMessage>,
    request: Uint8Array,
    options: CallOptions | undefined,
  ): Promise<Uint8Array | Error> {
    const timeoutMs = timeoutOf(options?.timeoutMs, this.#connection.settings.timeoutMs);
    const signal = options?.signal;
    return new Promise((resolve, reject) => {
      const id = stream.add(FIELDS.get(method.localName) ?? 0, request, (answer) => {
        stopWatching();
        resolve(answer);
      });
      const giveUp = (reason: unknown): void => {
        stream.giveUp(id);
        stopWatching();
        reject(reason);
      };
      const stopTimer = startTimer(timeoutMs, () => giveUp(deadlinePassed(timeoutMs, undefined)));
      const unlisten = signal && onAbort(signal, () => giveUp(signal.reason));
      const stopWatching = (): void => {
        stopTimer();
        unlisten?.();
      };
    });
  }

  async #unary(method: Method<DescMessage>, request: Uint8Array, lifetime: Lifetime): Promise<Uint8Array> {
    this.#unaryCount++;
    try {
      return await this.#connection.exchange(method, request, lifetime);
    } finally {
      this.#unaryCount--;
    }
  }

  #lifetime(options: CallOptions | undefined, spentMs = 0): Lifetime {
    return this.#connection.lifetime(options, this.#connection.settings.timeoutMs, spentMs);
  }

  #pause(): void {
    this.#pausedUntilMs = performance.now() + PAUSE_MS;
  }
}
