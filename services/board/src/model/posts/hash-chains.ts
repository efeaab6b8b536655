/** The hash of a row that is never looked for. */
export const NO_HASH = 0;

/** A hash of 32 bits that is never NO_HASH. Odd multipliers give hashes that are unrelated to each other. */
export function hashOf(text: string, multiplier: number): number {
  let hash = multiplier | 0;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ text.charCodeAt(at), multiplier);
    hash ^= hash >>> 15;
  }
  return hash || 1;
}

/**
 * Finds the rows that have a hash in a column, which may only grow. It is two flat arrays, so that it is
 * built many times faster than a Map. Rows are linked when one is next looked for.
 */
export class HashChains {
  readonly #column: readonly number[];
  /** For each bucket its newest row, and for each row the one before it in its bucket. -1 is none. */
  #newest = new Int32Array();
  #older = new Int32Array();
  #linked = 0;

  constructor(column: readonly number[]) {
    this.#column = column;
  }

  /** Newest first. */
  rowsWith(hash: number): number[] {
    this.#link();
    const rows: number[] = [];
    let row = this.#newest[hash & (this.#newest.length - 1)] ?? -1;
    for (; row >= 0; row = this.#older[row] as number) if (this.#column[row] === hash) rows.push(row);
    return rows;
  }

  #link(): void {
    const column = this.#column;
    if (column.length > this.#older.length) {
      const size = 2 ** Math.ceil(Math.log2(column.length));
      this.#newest = new Int32Array(size).fill(-1);
      this.#older = new Int32Array(size);
      this.#linked = 0;
    }
    const newest = this.#newest;
    const older = this.#older;
    for (let row = this.#linked; row < column.length; row++) {
      const hash = column[row] as number;
      if (hash === NO_HASH) continue;
      const bucket = hash & (newest.length - 1);
      older[row] = newest[bucket] as number;
      newest[bucket] = row;
    }
    this.#linked = column.length;
  }
}
