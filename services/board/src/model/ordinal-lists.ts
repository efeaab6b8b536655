import { LISTED_ORDINAL_BYTES, ordinalListBytes } from "./heap-bytes.js";

const NONE: readonly number[] = [];

/** Rising lists of ordinals, by name. */
export class OrdinalLists {
  readonly #lists = new Map<string, number[]>();
  /** The heap that they take. */
  bytes = 0;

  get(name: string): readonly number[] {
    return this.#lists.get(name) ?? NONE;
  }

  /** Ordinals must come in order. One that comes twice is listed once. */
  add(name: string, ordinal: number): void {
    const list = this.#lists.get(name);
    if (list?.at(-1) === ordinal) return;
    if (list) list.push(ordinal);
    else this.#lists.set(name, [ordinal]);
    this.bytes += LISTED_ORDINAL_BYTES + (list ? 0 : ordinalListBytes(name));
  }

  dropBefore(floor: number): void {
    for (const [name, list] of this.#lists) {
      const count = placeAfter(list, floor - 1);
      this.bytes -= count * LISTED_ORDINAL_BYTES + (count === list.length ? ordinalListBytes(name) : 0);
      if (count === list.length) this.#lists.delete(name);
      else if (count > 0) this.#lists.set(name, list.slice(count));
    }
  }
}

/** Where the first ordinal past `after` stands, or else the list's length. */
export function placeAfter(list: readonly number[], after: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((list[middle] as number) <= after) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function isListed(list: readonly number[], ordinal: number): boolean {
  return list[placeAfter(list, ordinal - 1)] === ordinal;
}
