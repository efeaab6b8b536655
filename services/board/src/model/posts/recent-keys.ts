import { DIGEST_BYTES } from "./heap-bytes.js";

/** The ordinals of the newest idempotency keys: at least `count` of them, and at most twice as many. */
export class RecentKeys {
  readonly #count: number;
  #newer = new Map<string, number>();
  #older = new Map<string, number>();

  constructor(count: number) {
    this.#count = count;
  }

  get bytes(): number {
    return (this.#newer.size + this.#older.size) * DIGEST_BYTES;
  }

  ordinalOf(key: string): number | undefined {
    return this.#newer.get(key) ?? this.#older.get(key);
  }

  add(key: string, ordinal: number): void {
    if (this.#newer.size >= this.#count) this.forgetOlder();
    this.#newer.set(key, ordinal);
  }

  forgetOlder(): void {
    this.#older = this.#newer;
    this.#newer = new Map();
  }
}
