import { compareText } from "@postroom/shared/text";

const CHUNK_KEYS_MAX = 512;

/** A map that can list its keys in order from any place, at a cost that hardly depends on its size. */
export class SortedMap<Value> {
  readonly #values = new Map<string, Value>();
  /** The keys in order, in chunks so that an insert moves few of them. No chunk is empty. */
  readonly #chunks: string[][] = [];

  get size(): number {
    return this.#values.size;
  }

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: Value): void {
    const isNew = !this.#values.has(key);
    this.#values.set(key, value);
    if (!isNew) return;
    const { index, chunk, at } = this.#place(key);
    if (this.#chunks.length === 0) this.#chunks.push(chunk);
    chunk.splice(at, 0, key);
    if (chunk.length > CHUNK_KEYS_MAX) this.#chunks.splice(index + 1, 0, chunk.splice(CHUNK_KEYS_MAX / 2));
  }

  delete(key: string): void {
    if (!this.#values.delete(key)) return;
    const { index, chunk, at } = this.#place(key);
    chunk.splice(at, 1);
    if (chunk.length === 0) this.#chunks.splice(index, 1);
  }

  /** Up to `limit` entries whose keys start with `prefix` and sort after `after`, in order. */
  range(prefix: string, after: string, limit: number): Array<[string, Value]> {
    const entries: Array<[string, Value]> = [];
    const first = this.#place(compareText(prefix, after) > 0 ? prefix : `${after}\0`);
    for (let { index, at } = first; index < this.#chunks.length; index++, at = 0) {
      for (const key of this.#chunks[index]?.slice(at) ?? []) {
        if (entries.length >= limit || !key.startsWith(prefix)) return entries;
        entries.push([key, this.#values.get(key) as Value]);
      }
    }
    return entries;
  }

  /** The keys from `first` on, in order. The map must not change meanwhile. */
  *keysFrom(first: string): Generator<string, void> {
    for (let { index, at } = this.#place(first); index < this.#chunks.length; index++, at = 0)
      yield* this.#chunks[index]?.slice(at) ?? [];
  }

  /** The keys before `end`, from the greatest down. The map must not change meanwhile. */
  *keysBefore(end: string): Generator<string, void> {
    for (let { index, at } = this.#place(end); index >= 0; index--, at = Infinity)
      yield* this.#chunks[index]?.slice(0, at).reverse() ?? [];
  }

  /** Where a key is, or would go. */
  #place(key: string): { index: number; chunk: string[]; at: number } {
    const chunks = this.#chunks;
    const index = firstNotBefore(key, chunks.length - 1, (at) => chunks[at]?.at(-1));
    const chunk = chunks[index] ?? [];
    return { index, chunk, at: firstNotBefore(key, chunk.length, (at) => chunk[at]) };
  }
}

/** Searches `count` sorted keys. Gives `count` if they all sort before `key`. */
export function firstNotBefore(
  key: string,
  count: number,
  keyAt: (at: number) => string | undefined,
): number {
  let low = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >>> 1;
    if (compareText(keyAt(middle) ?? "", key) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The first `limit` entries of two sorted lists. Where both have a key, `over` gives the value. */
export function overlaid<Value>(
  under: ReadonlyArray<[string, Value]>,
  over: ReadonlyArray<[string, Value]>,
  limit: number,
): Array<[string, Value]> {
  return [...new Map([...under, ...over])].sort(([a], [b]) => compareText(a, b)).slice(0, limit);
}
