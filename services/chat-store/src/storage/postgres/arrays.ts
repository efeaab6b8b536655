/*
 * Arrays in PostgreSQL's binary form, which `pg` sends as it is. Its own form is text, with bytes in hex.
 *
 *     dimensions (4) | has nulls (4) | element type (4) | each dimension: length (4), lower bound (4)
 *     each element: size (4), bytes
 */
/** With one dimension. */
const HEADER_BYTES = 20;
const TYPE = { bytea: 17, bigint: 20, text: 25 } as const;
const WORD = 2 ** 32;

/** A number that is past the safe integers, Infinity included, becomes the greatest of them. */
export function bigintArray(values: readonly number[], lengths = [values.length]): Buffer {
  const array = newArray(TYPE.bigint, lengths, 12 * values.length);
  const view = new DataView(array.buffer, array.byteOffset);
  let at = array.length - 12 * values.length;
  for (const value of values) {
    const safe = Math.min(value, Number.MAX_SAFE_INTEGER);
    view.setInt32(at, 8);
    view.setInt32(at + 4, Math.floor(safe / WORD));
    view.setUint32(at + 8, safe);
    at += 12;
  }
  return array;
}

export function textArray(values: readonly string[]): Buffer {
  const bytesMax = values.reduce((sum, { length }) => sum + 4 + 3 * length, 0);
  const array = newArray(TYPE.text, [values.length], bytesMax);
  let at = HEADER_BYTES;
  for (const value of values) {
    const size = array.write(value, at + 4);
    at = array.writeInt32BE(size, at) + size;
  }
  return array.subarray(0, at);
}

export function byteaArray(values: readonly Uint8Array[]): Buffer {
  const bytes = values.reduce((sum, { length }) => sum + 4 + length, 0);
  const array = newArray(TYPE.bytea, [values.length], bytes);
  let at = HEADER_BYTES;
  for (const value of values) {
    array.set(value, at + 4);
    at = array.writeInt32BE(value.length, at) + value.length;
  }
  return array;
}

/**
 * A name to list after, which may come from a caller's page token. Text cannot hold NUL, and since no name does, the
 * part before it sorts the same among them.
 */
export function listableAfter(after: string): string {
  return after.split("\0", 1)[0] ?? "";
}

function newArray(type: number, lengths: readonly number[], elementBytes: number): Buffer {
  const header = [lengths.length, 0, type];
  for (const length of lengths) header.push(length, 1);
  const array = Buffer.allocUnsafe(4 * header.length + elementBytes);
  let at = 0;
  for (const word of header) at = array.writeInt32BE(word, at);
  return array;
}
