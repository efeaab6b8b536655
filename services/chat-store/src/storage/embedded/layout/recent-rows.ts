import type { Row } from "./row.js";

/**
 * The rows of one room that its table lacks. It keeps only where each lies, since the garbage collector would have to
 * copy and trace an object for each until the checkpoint.
 */
export class RecentRows {
  #memory: ArrayBufferLike[] = [];
  /** For each row, its offset and then its size. */
  #places: number[] = [];

  get count(): number {
    return this.#memory.length;
  }

  push(row: Row): void {
    this.#memory.push(row.buffer);
    this.#places.push(row.byteOffset, row.length);
  }

  at(index: number): Row | undefined {
    const memory = this.#memory[index];
    return memory && Buffer.from(memory, this.#places[2 * index], this.#places[2 * index + 1]);
  }

  /** Leaves this one as it is, for whoever is reading it. */
  withoutFirst(count: number): RecentRows {
    const rest = new RecentRows();
    rest.#memory = this.#memory.slice(count);
    rest.#places = this.#places.slice(2 * count);
    return rest;
  }
}
