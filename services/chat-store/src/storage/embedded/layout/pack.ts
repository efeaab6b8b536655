/** Where a value lies in a pack. */
export interface Span {
  readonly offset: number;
  readonly size: number;
}

/** Values laid end to end and cut into slices of one size, so that a store wastes no space on any of them. */
export class Pack {
  readonly #parts: Buffer[] = [];
  #size = 0;

  add(parts: readonly Buffer[]): Span {
    const offset = this.#size;
    for (const part of parts) {
      this.#parts.push(part);
      this.#size += part.length;
    }
    return { offset, size: this.#size - offset };
  }

  joined(): Buffer {
    return Buffer.concat(this.#parts, this.#size);
  }
}

/** The indexes of the slices that hold a value. */
export function slicesOf({ offset, size }: Span, sliceBytes: number): number[] {
  const indexes: number[] = [];
  for (let index = Math.floor(offset / sliceBytes); index * sliceBytes < offset + size; index++)
    indexes.push(index);
  return indexes;
}
