import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

/**
 * The appends of one stream. When one with a key fails in a way that its caller will retry, later ones
 * to that room must not overtake it: they are refused until the same key comes again.
 */
export class Lane {
  readonly #awaited = new Map<string, string>();

  failed(room: string, key: string): void {
    if (key !== "" && !this.#awaited.has(room)) this.#awaited.set(room, key);
  }

  /** Why an append must not go ahead, if it must not. */
  obstacle(room: string, key: string): Refusal | undefined {
    if (this.#awaited.size === 0 || !this.#awaited.has(room)) return undefined;
    if (this.#awaited.get(room) === key) {
      this.#awaited.delete(room);
      return undefined;
    }
    const problem = `an earlier append to ${quote(room)} on this stream failed; resend from that one, or open a new stream`;
    return new Refusal("STORE_UNAVAILABLE", problem, { room });
  }
}
