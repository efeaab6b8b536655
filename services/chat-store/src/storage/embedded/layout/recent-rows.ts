import type { Row } from "./row.js";

/**
 * The rows of one room that its table lacks. It keeps only where each lies, since the garbage collector would have to
 * copy and trace an object for each until the checkpoint.
 */
export class RecentRows {
  /** For each row: its memory, its offset and its size. */
  #places: Array<ArrayBufferLike | number> = [];

  get count(): number {
    return this.#places.length / 3;
  }

  push(row: Row): void {
    this.#places.push(row.buffer, row.byteOffset, row.length);
  }

  at(index: number): Row | undefined {
    const places = this.#places;
    const memory = places[3 * index] as ArrayBufferLike | undefined;
    return memory && Buffer.from(memory, places[3 * index + 1] as number, places[3 * index + 2] as number);
  }

  all(): Row[] {
    const rows: Row[] = [];
    while (rows.length < this.count) rows.push(this.at(rows.length) as Row);
    return rows;
  }

  /** Leaves this one as it is, for whoever is reading it. */
  withoutFirst(count: number): RecentRows {
    const rest = new RecentRows();
    rest.#places = this.#places.slice(3 * count);
    return rest;
  }
}
