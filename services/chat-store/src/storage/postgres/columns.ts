const NO_BYTES = Buffer.alloc(0);
/** What comes before the elements of an array. arrays.ts has the layout. */
const ARRAY_HEADER_BYTES = 20;

/**
 * Reads rows in PostgreSQL's binary form, column by column. A null is read as 0, or as nothing.
 *
 *     count of columns (4) | each column: type (4), size (4), bytes
 */
export class Columns {
  readonly #page: Buffer;
  #at = 0;

  constructor(hex: string) {
    this.#page = Buffer.from(hex, "hex");
  }

  /** Moves to the first column of the next row, if there is one. */
  nextRow(): boolean {
    this.#at += 4;
    return this.#at < this.#page.length;
  }

  /** An integer of any size that is not negative, or a boolean. */
  number(): number {
    const size = this.#skip();
    if (size === 8) return bigintAt(this.#page, this.#at - size);
    return size === 0 ? 0 : this.#page.readUIntBE(this.#at - size, size);
  }

  bytes(): Buffer {
    const size = this.#skip();
    return size === 0 ? NO_BYTES : this.#page.subarray(this.#at - size, this.#at);
  }

  byteaArray(): Buffer[] {
    return this.#array((start, end) => this.#page.subarray(start, end));
  }

  bigintArray(): number[] {
    return this.#array((start) => bigintAt(this.#page, start));
  }

  #array<Element>(read: (start: number, end: number) => Element): Element[] {
    const size = this.#skip();
    const elements: Element[] = [];
    for (let at = this.#at - size + ARRAY_HEADER_BYTES; at < this.#at; ) {
      const start = at + 4;
      at = start + this.#page.readUInt32BE(at);
      elements.push(read(start, at));
    }
    return elements;
  }

  /** Moves past a column, and gives its size. */
  #skip(): number {
    const size = Math.max(0, this.#page.readInt32BE(this.#at + 4));
    this.#at += 8 + size;
    return size;
  }
}

export function bigintAt(bytes: Buffer, at: number): number {
  return bytes.readUInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}
