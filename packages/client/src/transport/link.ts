import { type Channel, connectivityState } from "@grpc/grpc-js";

export type WireCall = ReturnType<Channel["createCall"]>;

/**
 * A cancelled call is an HTTP/2 reset. A server allows a connection 1,000 of them, and 33 more each second, and then
 * drops it with all its calls. These leave room for resets that are held up on the way and arrive together.
 */
const RESETS_MAX = 500;
const RESETS_REGAINED_PER_MS = 0.025;

/** One connection to a replica. It takes only as many calls as could all be cancelled at once. */
export class Link {
  readonly #channel: Channel;
  #openCount = 0;
  #resets = 0;
  #resetsAtMs = 0;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  /** How many more calls it may take now. */
  get places(): number {
    return Math.floor(RESETS_MAX - this.#openCount - this.#recentResets());
  }

  get idle(): boolean {
    return this.#openCount === 0;
  }

  get connected(): boolean {
    return this.#channel.getConnectivityState(false) === connectivityState.READY;
  }

  /** The caller must say when the call has `ended`. */
  createCall(path: string): WireCall {
    const call = this.#channel.createCall(path, Infinity, null, null, null);
    this.#openCount++;
    return call;
  }

  ended(cancelled: boolean): void {
    this.#openCount--;
    if (!cancelled) return;
    this.#resets = this.#recentResets() + 1;
    this.#resetsAtMs = performance.now();
  }

  close(): void {
    this.#channel.close();
  }

  #recentResets(): number {
    return Math.max(0, this.#resets - (performance.now() - this.#resetsAtMs) * RESETS_REGAINED_PER_MS);
  }
}
