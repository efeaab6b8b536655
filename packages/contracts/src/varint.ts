/**
 * Protobuf's varints as plain numbers up to 2^53, in place. They serve the code that reads or writes a few fields
 * of an encoded message without decoding it. They check no bounds.
 */

export function varintBytes(value: number): number {
  let bytes = 1;
  for (let bound = 128; value >= bound; bound *= 128) bytes++;
  return bytes;
}

/** The size of a length-delimited field with a one-byte tag. */
export function fieldBytes(contentBytes: number): number {
  return 1 + varintBytes(contentBytes) + contentBytes;
}

/** Gives the offset after the value. */
export function writeVarint(target: Uint8Array, offset: number, value: number): number {
  let at = offset;
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) target[at++] = (rest & 127) | 128;
  target[at++] = rest;
  return at;
}

/** Writes a one-byte tag and a number, which for a length-delimited field is its length. */
export function writeTagged(target: Uint8Array, offset: number, tag: number, value: number): number {
  target[offset] = tag;
  return writeVarint(target, offset + 1, value);
}

/** Reads the value at `cursor.pos`, and moves that past it. */
export function readVarint(source: Uint8Array, cursor: { pos: number }): number {
  let value = 0;
  for (let scale = 1; ; scale *= 128) {
    const byte = source[cursor.pos++] ?? 0;
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
}
