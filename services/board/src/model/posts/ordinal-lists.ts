import { ORDINAL_WORD_BYTES, ordinalListBytes } from "./heap-bytes.js";
import { OrdinalSet } from "./ordinal-set.js";

export type OrdinalList = Pick<OrdinalSet, "has" | "countAfter" | "after">;

/** What some lists have of one span of ordinals: each name, with its words. */
export type PackedLists = Array<[name: string, words: number[]]>;

const NONE = new OrdinalSet();

/** Rising lists of ordinals, by name. */
export class OrdinalLists {
  readonly #lists = new Map<string, OrdinalSet>();
  /** The heap that they take. */
  bytes = 0;

  get(name: string): OrdinalList {
    return this.#lists.get(name) ?? NONE;
  }

  /** Ordinals must come in order. One that comes twice is listed once. */
  add(name: string, ordinal: number): void {
    const list = this.#open(name);
    const before = list.wordCount;
    list.add(ordinal);
    this.bytes += (list.wordCount - before) * ORDINAL_WORD_BYTES;
  }

  /** A few ordinals before `floor` may stay. */
  dropBefore(floor: number): void {
    for (const [name, list] of this.#lists) {
      const before = list.wordCount;
      list.dropBefore(floor);
      this.bytes -= (before - list.wordCount) * ORDINAL_WORD_BYTES;
      if (list.wordCount === 0 && this.#lists.delete(name)) this.bytes -= ordinalListBytes(name);
    }
  }

  pack(after: number, through: number): PackedLists {
    const packed: PackedLists = [];
    for (const [name, list] of this.#lists) {
      const words = list.wordsIn(after, through);
      if (words.length > 0) packed.push([name, words]);
    }
    return packed;
  }

  /** Spans must come in order. */
  unpack(packed: PackedLists): void {
    for (const [name, words] of packed) {
      const list = this.#open(name);
      const before = list.wordCount;
      for (let at = 0; at < words.length; at += 2) list.addWord(words[at] as number, words[at + 1] as number);
      this.bytes += (list.wordCount - before) * ORDINAL_WORD_BYTES;
    }
  }

  #open(name: string): OrdinalSet {
    let list = this.#lists.get(name);
    if (list) return list;
    list = new OrdinalSet();
    this.#lists.set(name, list);
    this.bytes += ordinalListBytes(name);
    return list;
  }
}

/** Where the first ordinal past `after` stands in a rising array, or else the array's length. */
export function placeAfter(ordinals: readonly number[], after: number): number {
  let [low, high] = [0, ordinals.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((ordinals[middle] as number) <= after) low = middle + 1;
    else high = middle;
  }
  return low;
}
