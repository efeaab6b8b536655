import type { DescMessage, DescMethod, MessageShape } from "@bufbuild/protobuf";
import { clientClosed, endedEarly, interrupted, isRetryable, Unreachable } from "../errors.js";
import { type Listing, listing } from "../listing.js";
import { type CallOptions, type ClientOptions, checkCallOptions, timeoutOf } from "../options.js";
import { decode, encode, type Plain } from "../plain.js";
import { Attempt } from "./attempt.js";
import { Backoff } from "./backoff.js";
import { Lifetime } from "./lifetime.js";
import { Replica } from "./replica.js";
import { type Settings, settingsOf } from "./settings.js";

export type Method<Out extends DescMessage> = DescMethod & { readonly output: Out };
export type Response<Out extends DescMessage> = Plain<MessageShape<Out>>;

/** The replicas of one service. Calls go to one of them until it fails, and then to the next. */
export class Connection {
  readonly settings: Settings;
  readonly #replicas: readonly Replica[];
  readonly #closing = new AbortController();
  #turn = 0;

  constructor(options: ClientOptions) {
    this.settings = settingsOf(options);
    const { addresses, credentials, keepaliveMs } = this.settings;
    this.#replicas = addresses.map((address) => new Replica(address, credentials, keepaliveMs));
  }

  /** Whether `error` is what `close` ended the calls with. */
  isClosing(error: unknown): boolean {
    return this.#closing.signal.aborted && error === this.#closing.signal.reason;
  }

  /** The lifetime of one call, which also ends when the client closes. The caller must release it. */
  lifetime(options: CallOptions = {}, defaultTimeoutMs = Infinity, spentMs = 0): Lifetime {
    checkCallOptions(options);
    return new Lifetime(
      [this.#closing.signal, options.signal],
      timeoutOf(options.timeoutMs, defaultTimeoutMs),
      spentMs,
    );
  }

  /** Starts a call. With `request`, that is its only request. */
  attempt(method: DescMethod, { signal }: Lifetime, request?: Uint8Array): Attempt {
    const attempt = new Attempt(this.#current, method, this.settings.metadata.clone(), signal);
    if (request) {
      void attempt.write(request);
      attempt.end();
    }
    return attempt;
  }

  /** Turns from the replica that failed and pauses, or throws `error` if another attempt cannot help. */
  async recover(error: unknown, { replica }: Attempt, lifetime: Lifetime, backoff: Backoff): Promise<void> {
    lifetime.signal.throwIfAborted();
    if (!isRetryable(error)) throw error;
    replica.failed = true;
    if (replica === this.#current) this.#turn++;
    const noneThere = this.#replicas.every(({ failed, answered }) => failed && !answered);
    if (error instanceof Unreachable && noneThere && !this.settings.waitForServer) throw error;
    lifetime.lastFailure = error;
    this.settings.onRetry?.(error);
    await backoff.pause(lifetime.signal);
  }

  /** Makes a unary call, and repeats it until it is answered. `onFailure` hears of each failed attempt. */
  async unary<Out extends DescMessage>(
    method: Method<Out>,
    request: unknown,
    options?: CallOptions,
    onFailure?: (error: unknown) => void,
  ): Promise<Response<Out>> {
    const encoded = encode(method.input, request);
    const lifetime = this.lifetime(options, this.settings.timeoutMs);
    return decode<Out>(method.output, await this.exchange(method, encoded, lifetime, onFailure));
  }

  /** As `unary`, with the request and the response encoded. It releases the lifetime. */
  async exchange(
    method: DescMethod,
    request: Uint8Array,
    lifetime: Lifetime,
    onFailure?: (error: unknown) => void,
  ): Promise<Buffer> {
    const backoff = new Backoff();
    try {
      for (;;) {
        const attempt = this.attempt(method, lifetime, request);
        try {
          return await onlyResponse(attempt);
        } catch (error) {
          onFailure?.(error);
          await this.recover(error, attempt, lifetime, backoff);
        }
      }
    } finally {
      lifetime.release();
    }
  }

  /** A deadline applies to each page. */
  list<Out extends DescMessage, Item>(
    method: Method<Out>,
    request: object,
    options: CallOptions | undefined,
    itemsOf: (page: Response<Out>) => Item[],
  ): Listing<Item> {
    return listing(async (turn) => {
      const page = await this.unary<Out>(method, turn.pageToken ? { ...request, ...turn } : request, options);
      return {
        items: itemsOf(page),
        nextPageToken: (page as { nextPageToken?: string }).nextPageToken ?? "",
      };
    });
  }

  /** The frames of an endless stream. After each break it calls again with what `request` then gives. */
  async *follow(
    method: DescMethod,
    request: () => unknown,
    lifetime: Lifetime,
  ): AsyncGenerator<Buffer, never> {
    const backoff = new Backoff();
    for (;;) {
      const attempt = this.attempt(method, lifetime, encode(method.input, request()));
      try {
        for (let frame = await attempt.read(); frame; frame = await attempt.read()) {
          backoff.reset();
          yield frame;
        }
        throw endedEarly(attempt.replica.address);
      } catch (error) {
        await this.recover(error, attempt, lifetime, backoff);
      } finally {
        attempt.cancel();
      }
    }
  }

  /** Whether new calls still go to the replica that `attempt` went to. */
  stillUses({ replica }: Attempt): boolean {
    return replica === this.#current;
  }

  close(): void {
    this.#closing.abort(clientClosed());
    for (const replica of this.#replicas) replica.disconnect();
  }

  get #current(): Replica {
    return this.#replicas[this.#turn % this.#replicas.length] as Replica;
  }
}

/** The one response of a call, once its status has confirmed it. */
export async function onlyResponse(attempt: Attempt): Promise<Buffer> {
  const response = await attempt.read();
  if (response && !(await attempt.read())) return response;
  attempt.cancel();
  throw interrupted(attempt.replica.address, "the server did not send exactly one response");
}
