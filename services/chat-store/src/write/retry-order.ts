import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

/**
 * Keeps one stream's appends in order across a retry. When an append with a key fails in a way that its
 * caller will retry, the stream's later appends to that room are refused until the same key comes again.
 */
export class RetryOrder {
  /** By room, the key that must come next. */
  readonly #awaited = new Map<string, string>();

  get awaitsAny(): boolean {
    return this.#awaited.size > 0;
  }

  failed(room: string, key: string): void {
    if (key !== "" && !this.#awaited.has(room)) this.#awaited.set(room, key);
  }

  /** The refusal for an append that would overtake a failed one. The awaited key lifts the block. */
  refusalFor(room: string, key: string): Refusal | undefined {
    if (!this.#awaited.has(room)) return undefined;
    if (this.#awaited.get(room) === key) {
      this.#awaited.delete(room);
      return undefined;
    }
    const problem = `an earlier append to ${quote(room)} on this stream failed; resend from that one, or open a new stream`;
    return new Refusal("STORE_UNAVAILABLE", problem, { room });
  }
}
