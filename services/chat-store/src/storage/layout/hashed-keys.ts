import { digestOf, LEAD_DIGITS, listOf, merged, RECORD_BYTES, seqIn, spanOf } from "./digest-list.js";
import type { KeyedSeq } from "./recent-keys.js";
import { type Entry, type FrozenTable, seal, unseal } from "./table.js";

export const HASHED_KEYS = "h";
const LIST_BYTES_MAX = 1024 * RECORD_BYTES;
const SEEN_MAX = 4096;
const DIGITS = [..."0123456789abcdef"];
const EMPTY = Buffer.alloc(0);

/** A table gives the same buffer for a value while it has it in memory, so each is checked once. */
const unsealed = new WeakMap<Buffer, Buffer>();

/**
 * Scattered idempotency keys, stored so that a hundred or so share each rewritten page.
 *
 * The entry "h<prefix>" is a list of digests that start with that prefix. New ones join the list of the empty
 * prefix. A list that is too long passes its largest shares down to the lists whose prefixes are a digit longer.
 * So a digest is in one of the lists along its prefixes, and no list exists without the one above it.
 */
export class HashedKeys {
  readonly #room: string;
  readonly #table: FrozenTable;
  /** By prefix. The references are weak, so that only the table's cache of pages decides what stays in memory. */
  readonly #seen = new Map<string, WeakRef<Buffer> | null>();

  constructor(room: string, table: FrozenTable) {
    this.#room = room;
    this.#table = table;
  }

  /** False if the lists that are at hand show the key to be absent. It reads nothing. */
  mayHold(key: string): boolean {
    if (this.#seen.get("") === null) return false;
    const digest = digestOf(this.#room, key);
    for (let digits = 0; digits <= LEAD_DIGITS; digits++) {
      const list = this.#atHand(digest.slice(0, digits));
      if (list === null) return false;
      if (!list || seqIn(list, digest) !== undefined) return true;
    }
    return false;
  }

  async seqOf(key: string): Promise<number | undefined> {
    if (this.#seen.get("") === null) return undefined;
    const digest = digestOf(this.#room, key);
    for (let digits = 0; digits <= LEAD_DIGITS; digits++) {
      const list = await this.#list(digest.slice(0, digits));
      const seq = list ? seqIn(list, digest) : undefined;
      if (!list || seq !== undefined) return seq;
    }
    return undefined;
  }

  /** The entries that add these keys. */
  entriesFor(keys: readonly KeyedSeq[]): Promise<Entry[]> {
    return this.#add("", listOf(keys.map(([key, seq]) => [digestOf(this.#room, key), seq])));
  }

  async #add(prefix: string, added: Buffer): Promise<Entry[]> {
    const list = merged((await this.#list(prefix)) ?? EMPTY, added);
    if (list.length <= LIST_BYTES_MAX || prefix.length === LEAD_DIGITS) return [listEntry(prefix, list)];
    const shares = DIGITS.map((digit) => {
      const { start, end } = spanOf(list, prefix + digit);
      return { prefix: prefix + digit, records: list.subarray(start, end) };
    });
    const passed: typeof shares = [];
    let bytes = list.length;
    for (const share of [...shares].sort((a, b) => b.records.length - a.records.length)) {
      if (bytes <= LIST_BYTES_MAX) break;
      passed.push(share);
      bytes -= share.records.length;
    }
    const kept = shares.filter((share) => !passed.includes(share)).map(({ records }) => records);
    const below = await Promise.all(passed.map((share) => this.#add(share.prefix, share.records)));
    return [listEntry(prefix, Buffer.concat(kept)), ...below.flat()];
  }

  /** Null if there is no such list. */
  async #list(prefix: string): Promise<Buffer | null> {
    const known = this.#atHand(prefix);
    if (known !== undefined) return known;
    const key = HASHED_KEYS + prefix;
    const value = await this.#table.get(key);
    if (value && !unsealed.has(value)) unsealed.set(value, unseal(this.#room, { key, value }));
    const list = (value && unsealed.get(value)) ?? null;
    if (this.#seen.size >= SEEN_MAX) this.#seen.clear();
    this.#seen.set(prefix, list && new WeakRef(list));
    return list;
  }

  #atHand(prefix: string): Buffer | null | undefined {
    const seen = this.#seen.get(prefix);
    return seen === null ? null : seen?.deref();
  }
}

export function listEntry(prefix: string, list: Buffer): Entry {
  return { key: HASHED_KEYS + prefix, value: seal(HASHED_KEYS + prefix, list) };
}
