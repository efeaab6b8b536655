import { randomBytes } from "node:crypto";

const RADIX = 36;
const TIME_DIGITS = 9;
const COUNTER_DIGITS = 4;
const COUNTER_END = RADIX ** COUNTER_DIGITS;
const CLIENT_ID_CHARS = 9;

/**
 * Makes idempotency keys: a time, a counter, then this client's random id. They sort in the order they
 * are made, nearly so across clients too, and such keys are the cheapest for the server to store.
 */
export class KeyMint {
  readonly #clientId = randomBytes(CLIENT_ID_CHARS).toString("base64url").slice(0, CLIENT_ID_CHARS);
  #timeMs = -1;
  #time = "";
  #counter = 0;

  next(nowMs: number): string {
    if (nowMs > this.#timeMs || this.#counter === COUNTER_END) {
      this.#timeMs = Math.max(nowMs, this.#timeMs + 1);
      this.#time = digits(this.#timeMs, TIME_DIGITS);
      this.#counter = 0;
    }
    return this.#time + digits(this.#counter++, COUNTER_DIGITS) + this.#clientId;
  }
}

function digits(value: number, width: number): string {
  return value.toString(RADIX).padStart(width, "0");
}
