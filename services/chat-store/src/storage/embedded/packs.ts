import { crc32 } from "node:zlib";
import type { Batch, Reads } from "./database.js";
import { ID_CHARS, newId } from "./ids.js";

/** A table's value is stored as 0 and the value, or as 1 and its place in a pack. From format 3, a checksum follows that. */
const INLINE = 0;
const CHECKSUM_BYTES = 4;
const PLACE = { id: 1, offset: 1 + ID_CHARS, size: 5 + ID_CHARS, end: 9 + ID_CHARS } as const;
/** Fills whole pages, less LMDB's header. A read copies all of each slice that it touches. */
const SLICE_BYTES = 16 * 1024 - 64;
/** No value is larger than one row with the largest body, so a larger size is damage. */
const VALUE_BYTES_MAX = 8 * 1024 * 1024;

/** Each allocation costs microseconds, so small values are read into parts of one larger buffer. */
const SLAB_BYTES = 64 * 1024;
let slab = Buffer.alloc(0);

/** The permanent values of one transaction, end to end and cut into slices of one size, so that none wastes space. */
export class NewPack {
  readonly #id = newId();
  readonly #parts: Buffer[] = [];
  #size = 0;
  /** The places that still lack their checksums. */
  readonly #unsummed: Buffer[] = [];

  /** Gives what to store under the value's key, which is whole once the pack is written. */
  add(parts: readonly Buffer[]): Buffer {
    const place = this.#lay(parts, Buffer.allocUnsafe(PLACE.end + CHECKSUM_BYTES));
    this.#unsummed.push(place);
    return place;
  }

  /** The same for a value from another pack. It keeps the checksum that it had, since it may be damaged. */
  move(value: Buffer, stored: Buffer): Buffer {
    return this.#lay([value], Buffer.from(stored));
  }

  writeTo(batch: Batch): void {
    const joined = Buffer.concat(this.#parts, this.#size);
    for (const place of this.#unsummed) {
      const offset = place.readUInt32LE(PLACE.offset);
      place.writeUInt32LE(crc32(joined.subarray(offset, offset + place.readUInt32LE(PLACE.size))), PLACE.end);
    }
    for (const [index, key] of sliceKeysOf(this.#id, 0, this.#size).entries())
      batch.put(key, joined.subarray(index * SLICE_BYTES, (index + 1) * SLICE_BYTES));
  }

  #lay(parts: readonly Buffer[], place: Buffer): Buffer {
    const offset = this.#size;
    for (const part of parts) {
      this.#parts.push(part);
      this.#size += part.length;
    }
    place[0] = 1;
    place.write(this.#id, PLACE.id);
    place.writeUInt32LE(offset, PLACE.offset);
    place.writeUInt32LE(this.#size - offset, PLACE.size);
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
export function decodePlace(
  stored: Buffer,
): { offset: number; size: number; sliceKeys: string[] } | undefined {
  if (stored[0] === INLINE || stored.length < PLACE.end) return undefined;
  const packId = stored.toString("latin1", PLACE.id, PLACE.offset);
  const offset = stored.readUInt32LE(PLACE.offset);
  const size = Math.min(stored.readUInt32LE(PLACE.size), VALUE_BYTES_MAX);
  return { offset, size, sliceKeys: sliceKeysOf(packId, offset, size) };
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

function sliceKeysOf(packId: string, offset: number, size: number): string[] {
  const keys: string[] = [];
  for (let index = Math.floor(offset / SLICE_BYTES); index * SLICE_BYTES < offset + size; index++)
    keys.push(`p${packId}${index}`);
  return keys;
}

function allocate(bytes: number): Buffer {
  if (bytes > SLAB_BYTES / 4) return Buffer.allocUnsafeSlow(bytes);
  if (bytes > slab.length) slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
  const part = slab.subarray(0, bytes);
  slab = slab.subarray(bytes);
  return part;
}
