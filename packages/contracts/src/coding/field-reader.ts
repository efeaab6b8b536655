export const NO_BYTES: Buffer = Buffer.alloc(0);

const WIRE_TYPE = { varint: 0, fixed64: 1, lengthDelimited: 2, groupStart: 3, fixed32: 5 };
const GROUP_DEPTH_MAX = 100;
const ENTRY_TAG = { key: 0x0a, value: 0x12 };
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
/** For each length of a short string, room for its codes. Such a string is made here in less time than a decoder takes to call. */
const CODES = Array.from({ length: 49 }, (_, length) => Array.from({ length }, () => 0));

/** Reads protobuf's wire format. It throws at anything that is malformed or cut short, and at text that is not UTF-8. */
export class FieldReader {
  pos = 0;
  readonly #source: Uint8Array;
  readonly #pinnedBytesMax: number;
  /** What `bytes` gives views of, up to `#windowEnd`. The source's first byte would be at `#windowOffset`. */
  #window: ArrayBufferLike | undefined;
  #windowOffset = 0;
  #windowEnd = -1;
  /** Bits 28 and up of the latest varint that was longer than a byte. */
  #high = 0;

  /** A field of bytes that is kept holds on to no more memory than `pinnedBytesMax`, or than its own size. */
  constructor(source: Uint8Array, pinnedBytesMax = Infinity) {
    this.#source = source;
    this.#pinnedBytesMax = pinnedBytesMax;
  }

  /** Whether the message that ends at `end` has more to read. */
  before(end: number): boolean {
    if (this.pos > end) throw new RangeError("a field runs past the end of its message");
    return this.pos < end;
  }

  /** Reads a length, and gives the offset at which that many bytes end. */
  end(): number {
    const end = this.uint64() + this.pos;
    if (end > this.#source.length) throw new RangeError("a field runs past the end of its frame");
    return end;
  }

  uint32(): number {
    const first = this.#source[this.pos] as number;
    if (!(first < 128)) return (this.#low() | (this.#high << 28)) >>> 0;
    this.pos++;
    return first;
  }

  /** Above 2^53 it gives the nearest number. */
  uint64(): number {
    const first = this.#source[this.pos] as number;
    if (first < 128) {
      this.pos++;
      return first;
    }
    const low = this.#low();
    return this.#high === 0 ? low : this.#high * 2 ** 28 + low;
  }

  int64(): number {
    const low = this.#low();
    return (this.#high < 2 ** 35 ? this.#high : this.#high - 2 ** 36) * 2 ** 28 + low;
  }

  bool(): boolean {
    return this.uint64() !== 0;
  }

  string(): string {
    const end = this.end();
    const source = this.#source;
    const start = this.pos;
    this.pos = end;
    if (end - start < CODES.length) {
      const codes = CODES[end - start] as number[];
      let bits = 0;
      for (let at = start; at < end; at++) {
        const code = source[at] as number;
        codes[at - start] = code;
        bits |= code;
      }
      if (bits < 128) return String.fromCharCode(...codes);
    }
    return UTF8.decode(source.subarray(start, end));
  }

  /** A view of the source, or of a copy of part of it if the source's memory is too large to pin. */
  bytes(): Buffer {
    const end = this.end();
    const start = this.pos;
    this.pos = end;
    if (end > this.#windowEnd) this.#moveWindow(start, end);
    return Buffer.from(this.#window as ArrayBufferLike, this.#windowOffset + start, end - start);
  }

  /** One entry of a map of strings. */
  entry(map: Record<string, string>): void {
    let [key, value] = ["", ""];
    for (const end = this.end(); this.before(end); ) {
      const tag = this.uint32();
      if (tag === ENTRY_TAG.key) key = this.string();
      else if (tag === ENTRY_TAG.value) value = this.string();
      else this.skip(tag);
    }
    map[key] = value;
  }

  /** Passes the value of a field whose tag has just been read. */
  skip(tag: number): void {
    const type = tag & 7;
    if (tag >>> 3 === 0) throw new RangeError("a field has the number 0");
    if (type === WIRE_TYPE.varint) this.#low();
    else if (type === WIRE_TYPE.lengthDelimited) this.pos = this.end();
    else if (type === WIRE_TYPE.fixed64) this.pos += 8;
    else if (type === WIRE_TYPE.fixed32) this.pos += 4;
    else if (type === WIRE_TYPE.groupStart) this.#skipGroup(tag);
    else throw new RangeError(`field ${tag >>> 3} cannot have the wire type ${type}`);
  }

  /** A group ends with the tag after its own. */
  #skipGroup(startTag: number): void {
    for (const open = [startTag]; open.length > 0; ) {
      const tag = this.uint32();
      if (tag - 1 === open.at(-1)) open.pop();
      else if ((tag & 7) !== WIRE_TYPE.groupStart) this.skip(tag);
      else if (open.push(tag) > GROUP_DEPTH_MAX) throw new RangeError("groups are nested too deeply");
    }
  }

  /** Reads a varint in two parts, each small enough for shifts. Gives the low 28 bits. */
  #low(): number {
    let low = 0;
    this.#high = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const byte = this.#byte();
      low |= (byte & 127) << shift;
      if (byte < 128) return low;
    }
    for (let scale = 1; scale <= 2 ** 35; scale *= 128) {
      const byte = this.#byte();
      this.#high += (byte & (scale < 2 ** 35 ? 127 : 1)) * scale;
      if (byte < 128) return low;
    }
    throw new RangeError("a varint is longer than ten bytes");
  }

  #byte(): number {
    if (this.pos >= this.#source.length) throw new RangeError("a varint runs past the end of its frame");
    return this.#source[this.pos++] as number;
  }

  #moveWindow(start: number, end: number): void {
    const { buffer, byteOffset, length } = this.#source;
    if (buffer.byteLength <= this.#pinnedBytesMax) {
      this.#window = buffer;
      this.#windowOffset = byteOffset;
      this.#windowEnd = length;
    } else {
      this.#windowEnd = Math.min(length, Math.max(end, start + this.#pinnedBytesMax));
      const copy = Buffer.allocUnsafeSlow(this.#windowEnd - start);
      copy.set(this.#source.subarray(start, this.#windowEnd));
      this.#window = copy.buffer;
      this.#windowOffset = -start;
    }
  }
}
