import type { RootDatabase } from "lmdb";
import { STANDING_PREFIXES } from "../keys.js";
import type { Entry } from "../record.js";

export type Database = RootDatabase<Buffer, Buffer>;

export interface Row {
  readonly key: Buffer;
  readonly value: Buffer;
}

/** The size of a session's rows, which each change of them keeps up to date. */
export interface Tally {
  bytes: number;
}

/** Each value starts with the time of its write. */
const TIME_BYTES = 8;

/** One session's entries as rows of LMDB, each under "<session>/<key>". */
export class Rows {
  readonly #db: Database;
  readonly #prefix: string;

  constructor(db: Database, session: string) {
    this.#db = db;
    this.#prefix = `${session}/`;
  }

  keyOf(key: string): Buffer {
    return Buffer.from(this.#prefix + key);
  }

  rowOf(key: string, value: Uint8Array): Row {
    const timed = Buffer.allocUnsafe(TIME_BYTES + value.length);
    timed.writeDoubleBE(Date.now());
    timed.set(value, TIME_BYTES);
    return { key: this.keyOf(key), value: timed };
  }

  entryOf({ key, value }: Row): Entry {
    return { key: key.toString("utf8", this.#prefix.length), value: value.subarray(TIME_BYTES) };
  }

  under(prefix: string, from = prefix): Iterable<Row> {
    return this.#db.getRange({ start: this.keyOf(from), end: this.keyOf(`${prefix}\u007f`) });
  }

  first(prefix: string, from = prefix): Row | undefined {
    const [row] = this.under(prefix, from);
    return row;
  }

  /** The keys from `start` up to, and without, `end`. */
  keys(start: string, end: string): Iterable<Buffer> {
    return this.#db.getKeys({ start: this.keyOf(start), end: this.keyOf(end) });
  }

  standing(): Row[] {
    return STANDING_PREFIXES.flatMap((prefix) => [...this.under(prefix)]);
  }

  /** This and `remove` are for use inside a transaction. */
  put(tally: Tally, row: Row): void {
    this.remove(tally, row.key);
    this.#db.putSync(row.key, row.value);
    tally.bytes += bytesOf(row);
  }

  remove(tally: Tally, key: Buffer): void {
    const valueBytes = this.#db.getBinaryFast(key)?.length;
    if (valueBytes === undefined) return;
    this.#db.removeSync(key);
    tally.bytes -= key.length + valueBytes;
  }
}

export function bytesOf({ key, value }: Row): number {
  return key.length + value.length;
}

/** A row too short to hold its time never expires, so that the reader counts it as skipped. */
export function writtenMs({ value }: Row): number {
  return value.length >= TIME_BYTES ? value.readDoubleBE() : Number.POSITIVE_INFINITY;
}
