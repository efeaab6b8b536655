const SEQS_PER_WORD = 30;

/** Seqs as bits, since a file may have millions. */
export class SeqSet {
  readonly #words = new Map<number, number>();

  has(seq: number): boolean {
    return (((this.#words.get(Math.floor(seq / SEQS_PER_WORD)) ?? 0) >> (seq % SEQS_PER_WORD)) & 1) === 1;
  }

  add(seq: number): void {
    const word = Math.floor(seq / SEQS_PER_WORD);
    this.#words.set(word, (this.#words.get(word) ?? 0) | (1 << (seq % SEQS_PER_WORD)));
  }

  delete(seq: number): void {
    const word = Math.floor(seq / SEQS_PER_WORD);
    const bits = (this.#words.get(word) ?? 0) & ~(1 << (seq % SEQS_PER_WORD));
    if (bits === 0) this.#words.delete(word);
    else this.#words.set(word, bits);
  }

  /** Up to `count` seqs. They are the lowest, if the seqs were added in order. */
  some(count: number): number[] {
    const seqs: number[] = [];
    for (const [word, bits] of this.#words) {
      for (let bit = 0; bit < SEQS_PER_WORD; bit++)
        if ((bits >> bit) & 1 && seqs.push(word * SEQS_PER_WORD + bit) === count) return seqs;
    }
    return seqs;
  }

  /** The first seq found that `other` lacks. */
  findOutside(other: SeqSet): number | undefined {
    for (const [word, bits] of this.#words) {
      const outside = bits & ~(other.#words.get(word) ?? 0);
      if (outside !== 0) return word * SEQS_PER_WORD + 31 - Math.clz32(outside);
    }
    return undefined;
  }
}
