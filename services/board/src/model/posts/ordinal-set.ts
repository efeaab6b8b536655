const WORD_BITS = 32;
/** A word takes this many cells: its number, its bits, and how many ordinals came before it. */
const CELLS = 3;

/**
 * Ordinals as a bitmap without its empty words. A pane that follows a busy thread gets nearly every post, and
 * pays a few bits for each.
 */
export class OrdinalSet {
  #cells: number[] = [];
  /** How many ordinals were ever added. */
  #total = 0;

  get wordCount(): number {
    return this.#cells.length / CELLS;
  }

  /** Ordinals must come in order. One may come twice. */
  add(ordinal: number): void {
    this.addWord(wordOf(ordinal), bitOf(ordinal));
  }

  addWord(word: number, bits: number): void {
    const cells = this.#cells;
    if (cells.length === 0) this.#cells = [word, bits, this.#total];
    else if (this.#cell(cells.length - CELLS) !== word) cells.push(word, bits, this.#total);
    else cells[cells.length - 2] = this.#cell(cells.length - 2) | bits;
    const last = this.#cells.length - CELLS;
    this.#total = this.#cell(last + 2) + bitCount(this.#cell(last + 1));
  }

  has(ordinal: number): boolean {
    return this.countAfter(ordinal - 1) > this.countAfter(ordinal);
  }

  countAfter(after: number): number {
    const at = this.#placeOf(after + 1);
    if (at === this.#cells.length) return 0;
    const passed = this.#cell(at) === wordOf(after + 1) ? this.#cell(at + 1) & (bitOf(after + 1) - 1) : 0;
    return this.#total - this.#cell(at + 2) - bitCount(passed);
  }

  /** The ordinals past `after`, in order. */
  *after(after: number): Generator<number> {
    for (let at = this.#placeOf(after + 1); at < this.#cells.length; at += CELLS) {
      for (let bits = this.#cell(at + 1); bits !== 0; bits &= bits - 1) {
        const ordinal = this.#cell(at) * WORD_BITS + (WORD_BITS - 1 - Math.clz32(bits & -bits));
        if (ordinal > after) yield ordinal;
      }
    }
  }

  /** The number and the bits of each word that has a share in the span, as `addWord` takes them. */
  wordsIn(after: number, through: number): number[] {
    const words: number[] = [];
    const end = this.#placeOf(through + WORD_BITS);
    for (let at = this.#placeOf(after + 1); at < end; at += CELLS)
      words.push(this.#cell(at), this.#cell(at + 1));
    return words;
  }

  /** Drops whole words only, so a few ordinals before `floor` may stay. */
  dropBefore(floor: number): void {
    const at = this.countAfter(floor - 1) === 0 ? this.#cells.length : this.#placeOf(floor);
    if (at > 0) this.#cells = this.#cells.slice(at);
  }

  /** The first cell of the ordinal's word, or else of the next word that there is. */
  #placeOf(ordinal: number): number {
    const word = wordOf(ordinal);
    let [low, high] = [0, this.wordCount];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#cell(middle * CELLS) < word) low = middle + 1;
      else high = middle;
    }
    return low * CELLS;
  }

  #cell(at: number): number {
    return this.#cells[at] as number;
  }
}

function wordOf(ordinal: number): number {
  return Math.floor(ordinal / WORD_BITS);
}

function bitOf(ordinal: number): number {
  return 1 << (ordinal % WORD_BITS);
}

/** Adds up the bits in pairs, then in fours, then in bytes. */
function bitCount(bits: number): number {
  const pairs = bits - ((bits >>> 1) & 0x55555555);
  const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
