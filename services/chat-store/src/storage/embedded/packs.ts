import { crc32 } from "node:zlib";
import type { Batch, Reads } from "./database.js";
import { ID_CHARS, newId } from "./ids.js";
import { Pack, type Span, slicesOf } from "./layout/pack.js";
import { slabs } from "./layout/slabs.js";

/** A table's value is stored as 0 and the value, or as 1 and its place in a pack. From format 3, a checksum follows that. */
const INLINE = 0;
const CHECKSUM_BYTES = 4;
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
  readonly #unsummed: Array<Span & { readonly place: Buffer }> = [];

  /** Gives what to store under the value's key, which is whole once the pack is written. */
  add(parts: readonly Buffer[]): Buffer {
    const span = this.#pack.add(parts);
    const place = this.#locate(span, Buffer.allocUnsafe(PLACE.end + CHECKSUM_BYTES));
    this.#unsummed.push({ offset: span.offset, size: span.size, place });
    return place;
  }

  /** The same for a value from another pack. It keeps the checksum that it had, since it may be damaged. */
  move(value: Buffer, stored: Buffer): Buffer {
    return this.#locate(this.#pack.add([value]), Buffer.from(stored));
  }

  writeTo(batch: Batch): void {
    const joined = this.#pack.joined();
    for (const { offset, size, place } of this.#unsummed)
      place.writeUInt32LE(crc32(joined.subarray(offset, offset + size)), PLACE.end);
    for (const index of slicesOf({ offset: 0, size: joined.length }, SLICE_BYTES))
      batch.put(`p${this.#id}${index}`, joined.subarray(index * SLICE_BYTES, (index + 1) * SLICE_BYTES));
  }

  #locate({ offset, size }: Span, place: Buffer): Buffer {
    place[0] = 1;
    place.write(this.#id, PLACE.id);
    place.writeUInt32LE(offset, PLACE.offset);
    place.writeUInt32LE(size, PLACE.size);
    return place;
  }
}

export function checksumIn(stored: Buffer): number | undefined {
  const hasOne = stored[0] !== INLINE && stored.length === PLACE.end + CHECKSUM_BYTES;
  return hasOne ? stored.readUInt32LE(PLACE.end) : undefined;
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
  const offset = stored.readUInt32LE(PLACE.offset);
  const size = Math.min(stored.readUInt32LE(PLACE.size), VALUE_BYTES_MAX);
  return {
    offset,
    size,
    sliceKeys: slicesOf({ offset, size }, SLICE_BYTES).map((index) => `p${packId}${index}`),
  };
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
