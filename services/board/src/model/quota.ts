/** Room for a page or a batch, by count and by size. The first item always fits. */
export class Quota {
  #itemsLeft: number;
  #bytesLeft: number;
  #used = false;

  constructor(items: number, bytes: number) {
    this.#itemsLeft = items;
    this.#bytesLeft = bytes;
  }

  /** Counts an item against the quota. False if it does not fit. */
  take(bytes: number): boolean {
    if (this.#used && (this.#itemsLeft <= 0 || bytes > this.#bytesLeft)) return false;
    this.#used = true;
    this.#itemsLeft--;
    this.#bytesLeft -= bytes;
    return true;
  }

  /** The items that fit, from `start` on. */
  takeFrom<Item>(items: readonly Item[], start: number, bytesOf: (item: Item) => number): Item[] {
    let end = start;
    while (end < items.length && this.take(bytesOf(items[end] as Item))) end++;
    return items.slice(start, end);
  }
}
