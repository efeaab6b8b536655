import type { Batch, Reads } from "./database.js";
import { ID_CHARS, newId } from "./ids.js";
import { Pack, type Span, slicesOf } from "./layout/pack.js";
import { slabs } from "./layout/slabs.js";

/** A table's value is stored as 0 and the value, or as 1 and its place in a pack. */
const INLINE = 0;
const PLACE = { id: 1, offset: 1 + ID_CHARS, size: 5 + ID_CHARS, end: 9 + ID_CHARS } as const;
/** Fills whole pages, less LMDB's header. A read copies all of each slice that it touches. */
const SLICE_BYTES = 16 * 1024 - 64;
/** No value is larger than one row with the largest body, so a larger size is damage. */
const VALUE_BYTES_MAX = 8 * 1024 * 1024;

const allocate = slabs();

/** The permanent values of one transaction. */
export class NewPack {
  readonly #id = newId();
  readonly #pack = new Pack();

  /** Gives what to store under the value's key. */
  add(parts: readonly Buffer[]): Buffer {
    const { offset, size } = this.#pack.add(parts);
    const place = Buffer.allocUnsafe(PLACE.end);
    place[0] = 1;
    place.write(this.#id, PLACE.id);
    place.writeUInt32LE(offset, PLACE.offset);
    place.writeUInt32LE(size, PLACE.size);
    return place;
  }

  writeTo(batch: Batch): void {
    for (const [index, slice] of this.#pack.slices(SLICE_BYTES).entries())
      batch.put(`p${this.#id}${index}`, slice);
  }
}

export function inline(value: Buffer): Buffer {
  const stored = Buffer.allocUnsafe(1 + value.length);
  stored[0] = INLINE;
  stored.set(value, 1);
  return stored;
}

/** Undefined for a value that is stored inline. */
export function decodePlace(stored: Buffer): (Span & { sliceKeys: string[] }) | undefined {
  if (stored[0] === INLINE || stored.length < PLACE.end) return undefined;
  const packId = stored.toString("latin1", PLACE.id, PLACE.offset);
  const span = {
    offset: stored.readUInt32LE(PLACE.offset),
    size: Math.min(stored.readUInt32LE(PLACE.size), VALUE_BYTES_MAX),
  };
  return { ...span, sliceKeys: slicesOf(span, SLICE_BYTES).map((index) => `p${packId}${index}`) };
}

/** If the reference to a pack is damaged, this gives wrong bytes or none, and the value's checksum fails. */
export function unpack(reads: Reads, stored: Buffer): Buffer {
  const place = decodePlace(stored);
  if (!place) return stored.subarray(1);
  const value = allocate(place.size);
  let filled = 0;
  for (const key of place.sliceKeys) {
    // The fast read gives a buffer that the next read overwrites.
    const slice = reads.getBinaryFast(Buffer.from(key));
    const from = filled === 0 ? place.offset % SLICE_BYTES : 0;
    if (!slice || from >= slice.length) break;
    const part = slice.subarray(from, Math.min(slice.length, from + place.size - filled));
    value.set(part, filled);
    filled += part.length;
  }
  return value.subarray(0, filled);
}
