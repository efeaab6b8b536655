import { varintBytes } from "../varint.js";

/** A message to write. Any field may be left out, and any message inside it may be given already encoded. */
export type Init<Fields> = { readonly [Name in keyof Fields]?: FieldInit<Fields[Name]> | undefined };

type FieldInit<Value> = Value extends Uint8Array
  ? Uint8Array
  : Value extends readonly (infer Item)[]
    ? readonly FieldInit<Item>[]
    : Value extends { case: infer Case; value: infer Chosen }
      ? { readonly case: Case; readonly value: FieldInit<Chosen> }
      : Value extends object
        ? string extends keyof Value
          ? Value
          : Init<Value> | Uint8Array
        : Value;

export type Write<Fields> = (writer: FieldWriter, fields: Fields) => void;

/** Small messages share memory of this size, as small Buffers do. */
const SLAB_BYTES = 8 * 1024;
/** A tag and a varint. */
const HEAD_BYTES_MAX = 15;
/** Up to this length, a loop writes ASCII in less time than an encoder takes to call. */
const SHORT_STRING_MAX = 48;
const ENTRY_TAG = { key: 0x0a, value: 0x12 };

/** Writes protobuf's wire format, one message at a time. It takes each value to be of its type, and in its range. */
export class FieldWriter {
  #slab: Buffer<ArrayBuffer>;
  #slabUsed = 0;
  /** The slab, or the memory of a message that is too large for one. */
  #target: Buffer<ArrayBuffer>;
  #memory: ArrayBuffer;
  #start = 0;
  #at = 0;

  constructor(slabBytes = SLAB_BYTES) {
    this.#slab = Buffer.allocUnsafeSlow(slabBytes);
    this.#target = this.#slab;
    this.#memory = this.#slab.buffer;
  }

  /** The result begins with `prefixBytes` that the caller must fill. */
  encode<Fields>(write: Write<Fields>, fields: Fields, prefixBytes: number): Buffer {
    this.#use(this.#slab);
    this.#start = this.#slabUsed;
    this.#at = this.#slabUsed;
    this.#reserve(prefixBytes);
    this.#at += prefixBytes;
    write(this, fields);
    const encoded = Buffer.from(this.#memory, this.#start, this.#at - this.#start);
    if (this.#target === this.#slab) this.#slabUsed = this.#at;
    else this.#use(this.#slab);
    return encoded;
  }

  uint32(tag: number, value: number): void {
    this.int64(tag, value);
  }

  uint64(tag: number, value: number): void {
    this.int64(tag, value);
  }

  int64(tag: number, value: number): void {
    this.#reserve(HEAD_BYTES_MAX);
    this.#varint(tag);
    this.#varint(value);
  }

  bool(tag: number, value: boolean): void {
    this.int64(tag, value ? 1 : 0);
  }

  string(tag: number, value: string): void {
    if (value.length <= SHORT_STRING_MAX && this.#ascii(tag, value)) return;
    const length = Buffer.byteLength(value);
    this.#head(tag, length);
    this.#at += this.#target.write(value, this.#at);
  }

  bytes(tag: number, value: Uint8Array): void {
    const { length } = value;
    this.#head(tag, length);
    this.#target.set(value, this.#at);
    this.#at += length;
  }

  packed(tag: number, values: readonly number[]): void {
    const opened = this.#open(tag);
    for (const value of values) {
      this.#reserve(HEAD_BYTES_MAX);
      this.#varint(value);
    }
    this.#close(opened);
  }

  entries(tag: number, map: Readonly<Record<string, string>>): void {
    for (const [key, value] of Object.entries(map)) {
      const opened = this.#open(tag);
      this.string(ENTRY_TAG.key, key);
      this.string(ENTRY_TAG.value, value);
      this.#close(opened);
    }
  }

  message<Fields>(tag: number, value: NoInfer<Fields> | Uint8Array, write: Write<Fields>): void {
    if (value instanceof Uint8Array) this.bytes(tag, value);
    else {
      const opened = this.#open(tag);
      write(this, value);
      this.#close(opened);
    }
  }

  messages<Fields>(
    tag: number,
    values: ReadonlyArray<NoInfer<Fields> | Uint8Array>,
    write: Write<Fields>,
  ): void {
    let encodedBytes = 0;
    for (const value of values) if (value instanceof Uint8Array) encodedBytes += value.length + 4;
    this.#reserve(encodedBytes);
    for (const value of values) this.message(tag, value, write);
  }

  /** Writes nothing, and gives false, if the string is not ASCII. */
  #ascii(tag: number, value: string): boolean {
    this.#reserve(HEAD_BYTES_MAX + value.length);
    const before = this.#at;
    this.#head(tag, value.length);
    const target = this.#target;
    let at = this.#at;
    let bits = 0;
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      target[at++] = code;
      bits |= code;
    }
    this.#at = bits < 128 ? at : before;
    return bits < 128;
  }

  /** Writes a tag and a length, and makes room for that many bytes. */
  #head(tag: number, length: number): void {
    this.#reserve(HEAD_BYTES_MAX + length);
    this.#varint(tag);
    this.#varint(length);
  }

  /** Begins a field whose length is not yet known, and leaves one byte for that. Gives where its content begins. */
  #open(tag: number): number {
    this.#head(tag, 0);
    return this.#at - this.#start;
  }

  #close(opened: number): void {
    const length = this.#at - this.#start - opened;
    if (length >= 128) this.#reserve(HEAD_BYTES_MAX);
    const from = this.#start + opened;
    if (length >= 128) this.#target.copyWithin(from + varintBytes(length) - 1, from, from + length);
    this.#at = from - 1;
    this.#varint(length);
    this.#at += length;
  }

  /** In two halves of 32 bits, so that it takes one division at most. */
  #varint(value: number): void {
    const target = this.#target;
    let at = this.#at;
    let low = value >>> 0;
    if (low !== value) {
      for (let high = Math.floor(value / 2 ** 32) >>> 0; high > 0; high >>>= 7) {
        target[at++] = low | 128;
        low = ((low >>> 7) | (high << 25)) >>> 0;
      }
    }
    for (; low >= 128; low >>>= 7) target[at++] = low | 128;
    target[at++] = low;
    this.#at = at;
  }

  #reserve(bytes: number): void {
    if (this.#at + bytes > this.#target.length) this.#move(bytes);
  }

  /** Takes the unfinished message to where it has room for `bytes` more. */
  #move(bytes: number): void {
    const written = this.#at - this.#start;
    const size = written + bytes + Math.max(256, written >> 2);
    const target = Buffer.allocUnsafeSlow(Math.max(size, this.#slab.length));
    this.#at = this.#target.copy(target, 0, this.#start, this.#at);
    this.#start = 0;
    this.#use(target);
    if (size > this.#slab.length) return;
    this.#slab = target;
    this.#slabUsed = 0;
  }

  #use(target: Buffer<ArrayBuffer>): void {
    if (target === this.#target) return;
    this.#target = target;
    this.#memory = target.buffer;
  }
}
