/** Protobuf's varints, for whole numbers up to 2^53, written in place. */

export function varintBytes(value: number): number {
  let bytes = 1;
  for (let rest = value; rest >= 128; rest = Math.floor(rest / 128)) bytes++;
  return bytes;
}

/** Writes a one-byte tag and its value, and gives the offset after them. */
export function writeTagged(target: Buffer, offset: number, tag: number, value: number): number {
  let at = offset;
  let rest = value;
  target[at++] = tag;
  for (; rest >= 128; rest = Math.floor(rest / 128)) target[at++] = (rest & 127) | 128;
  target[at++] = rest;
  return at;
}

export function readVarint(source: Buffer, offset: number): number {
  let value = 0;
  for (let at = offset, scale = 1; ; at++, scale *= 128) {
    const byte = source[at] ?? 0;
    value += (byte & 127) * scale;
    if (byte < 128) return value;
  }
}
