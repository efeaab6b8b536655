import { readVarint, writeVarint } from "@postroom/contracts/varint";

/** A message's fields, by number. The numbers among them are whole, and a buffer is an encoded message. */
export type Values = Readonly<
  Record<number, string | number | boolean | readonly (string | Buffer)[] | undefined>
>;

const [VARINT, FIXED_64, BYTES, FIXED_32] = [0, 1, 2, 5];
const VARINT_BYTES_MAX = 10;

export function encode(values: Values): Buffer {
  const parts = Object.entries(values).flatMap(([field, given]) =>
    [given ?? []].flat().flatMap((value) => {
      if (typeof value === "number" || typeof value === "boolean")
        return [varint(Number(field) * 8 + VARINT), varint(Number(value))];
      const bytes = Buffer.from(value);
      return [varint(Number(field) * 8 + BYTES), varint(bytes.length), bytes];
    }),
  );
  return Buffer.concat(parts);
}

function varint(value: number): Buffer {
  const bytes = Buffer.alloc(VARINT_BYTES_MAX);
  return bytes.subarray(0, writeVarint(bytes, 0, value));
}

/** A protobuf message, read by field number. An absent field is empty or 0. */
export class Fields {
  readonly #numbers: number[] = [];
  readonly #bytes: Buffer[][] = [];

  constructor(message: Buffer) {
    const cursor = { pos: 0 };
    while (cursor.pos < message.length) {
      const tag = readVarint(message, cursor);
      const [field, type] = [Math.floor(tag / 8), tag % 8];
      if (type === VARINT) this.#numbers[field] = readVarint(message, cursor);
      else {
        const length = type === FIXED_64 ? 8 : type === FIXED_32 ? 4 : readVarint(message, cursor);
        this.#bytes[field] ??= [];
        this.#bytes[field].push(message.subarray(cursor.pos, cursor.pos + length));
        cursor.pos += length;
      }
    }
  }

  number(field: number): number {
    return this.#numbers[field] ?? 0;
  }

  text(field: number): string {
    return this.#bytes[field]?.at(-1)?.toString() ?? "";
  }

  texts(field: number): string[] {
    return this.#bytes[field]?.map(String) ?? [];
  }

  /** A repeated number, which is sent packed. */
  numbers(field: number): number[] {
    const packed = Buffer.concat(this.#bytes[field] ?? []);
    const numbers: number[] = [];
    for (const cursor = { pos: 0 }; cursor.pos < packed.length; ) numbers.push(readVarint(packed, cursor));
    return numbers;
  }

  messages(field: number): Fields[] {
    return this.#bytes[field]?.map((bytes) => new Fields(bytes)) ?? [];
  }
}
