import { compareText } from "@postroom/shared/text";
import { firstNotBefore } from "./sorted-map.js";

export type KeyedSeq = readonly [key: string, seq: number];

/**
 * Keys that are not yet in the table. Those that come in ascending order go in a sorted list, which is
 * cheaper than a map.
 */
export class RecentKeys {
  #ascending: string[] = [];
  #ascendingSeqs: number[] = [];
  #others: Map<string, number> | undefined;
  #greatest: string;

  /** `greatest` is the greatest key in the table. */
  constructor(greatest: string) {
    this.#greatest = greatest;
  }

  /** Whether a key sorts after every key of the room, recent or not. */
  isPastAll(key: string): boolean {
    return compareText(key, this.#greatest) > 0;
  }

  add(key: string, seq: number): void {
    const pastAll = this.isPastAll(key);
    if (pastAll) this.#greatest = key;
    if (pastAll || this.#isPastList(key)) {
      this.#ascending.push(key);
      this.#ascendingSeqs.push(seq);
    } else {
      this.#others ??= new Map();
      this.#others.set(key, seq);
    }
  }

  seqOf(key: string): number | undefined {
    const keys = this.#ascending;
    const at = this.#isPastList(key) ? keys.length : firstNotBefore(key, keys.length, (index) => keys[index]);
    return keys[at] === key ? this.#ascendingSeqs[at] : this.#others?.get(key);
  }

  /** The keys held now, in order, and a function that drops them but keeps any added since. */
  snapshot(): { sorted: KeyedSeq[]; forget(): void } {
    const listed = this.#ascending.map((key, index): KeyedSeq => [key, this.#ascendingSeqs[index] ?? 0]);
    const others = [...(this.#others ?? [])];
    return {
      sorted: others.length > 0 ? [...listed, ...others].sort(([a], [b]) => compareText(a, b)) : listed,
      forget: () => {
        this.#ascending = this.#ascending.slice(listed.length);
        this.#ascendingSeqs = this.#ascendingSeqs.slice(listed.length);
        for (const [key] of others) this.#others?.delete(key);
      },
    };
  }

  #isPastList(key: string): boolean {
    return compareText(key, this.#ascending.at(-1) ?? "") > 0;
  }
}
