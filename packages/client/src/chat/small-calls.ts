import type { DescMessage, DescMethod } from "@bufbuild/protobuf";
import { ChatStoreService } from "@postroom/contracts/chat";
import { Refusal } from "@postroom/shared/refusal";
import { type CallOptions, checkCallOptions, timeoutOf } from "../options.js";
import { type Checked, decode, encodeChecked } from "../plain.js";
import { Backoff } from "../transport/backoff.js";
import type { Connection, Method, Response } from "../transport/connection.js";
import type { Lifetime } from "../transport/lifetime.js";
import { inThisTrace } from "../transport/tracing.js";
import { CallStream } from "./call-stream.js";

/** After a stream fails, calls go one by one for this long. */
const PAUSE_MS = 1000;
/** A valid request is far smaller. A larger one goes alone, to get its own refusal. */
const REQUEST_BYTES_MAX = 4096;
/** A larger page would hold up the small answers that share its stream. */
const PAGE_MESSAGES_MAX = 200;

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

  call<In extends DescMessage, Out extends DescMessage>(
    method: Method<Out> & { readonly input: In },
    request: Checked<In>,
    options?: CallOptions,
  ): Promise<Response<Out>> {
    return new Promise((resolve, reject) => {
      const encoded = encodeChecked<In>(method.input, request);
      const isSmall =
        encoded.length <= REQUEST_BYTES_MAX &&
        ((request as { limit?: number }).limit ?? 0) <= PAGE_MESSAGES_MAX;
      const stream =
        isSmall && (this.#stream?.takesCalls || this.#unaryCount > 0) ? this.#streamToUse() : undefined;
      if (!stream) return resolve(this.#unary<Out>(method, encoded, this.#lifetime(options)));

      if (options !== undefined) checkCallOptions(options);
      const signal = options?.signal;
      signal?.throwIfAborted();
      const timeoutMs = timeoutOf(options?.timeoutMs, this.#connection.settings.timeoutMs);
      const startedMs = performance.now();
      const fail = inThisTrace((error: Error): void => {
        const lifetime = this.#lifetime({ signal, timeoutMs }, performance.now() - startedMs);
        resolve(this.#retry<Out>(method, encoded, lifetime, stream, error).finally(() => lifetime.release()));
      });
      const deadlineMs = startedMs + timeoutMs;
      stream.add(method, encoded, { signal, timeoutMs, deadlineMs, resolve, fail, reject });
    });
  }

  async #retry<Out extends DescMessage>(
    method: Method<Out>,
    request: Uint8Array,
    lifetime: Lifetime,
    firstStream: CallStream,
    firstFailure: Error,
  ): Promise<Response<Out>> {
    const backoff = new Backoff();
    let stream: CallStream | undefined = firstStream;
    let answer: unknown = firstFailure;
    while (answer instanceof Refusal && answer !== stream.failure) {
      await this.#connection.recover(answer, stream.attempt, lifetime, backoff);
      stream = this.#streamToUse();
      if (!stream) break;
      answer = await carryAgain(stream, method, request, lifetime.signal);
    }
    return answer instanceof Error ? this.#unary<Out>(method, request, lifetime) : (answer as Response<Out>);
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

  async #unary<Out extends DescMessage>(
    method: Method<Out>,
    request: Uint8Array,
    lifetime: Lifetime,
  ): Promise<Response<Out>> {
    this.#unaryCount++;
    try {
      return decode<Out>(method.output, await this.#connection.exchange(method, request, lifetime));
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

/** Gives the response, or an error that may be worth a retry. Rejects only when the signal aborts. */
function carryAgain(
  stream: CallStream,
  method: DescMethod,
  request: Uint8Array,
  signal: AbortSignal,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    stream.add(method, request, {
      signal,
      timeoutMs: Infinity,
      deadlineMs: Infinity,
      resolve,
      fail: resolve,
      reject,
    });
  });
}
