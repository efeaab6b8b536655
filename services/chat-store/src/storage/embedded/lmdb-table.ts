import type { RangeOptions } from "lmdb";
import type { Database } from "./database.js";
import { isKeyEntry } from "./layout/key-index.js";
import type { ListableTable } from "./layout/room-editor.js";
import type { Entry } from "./layout/table.js";
import { checksumIn, unpack } from "./packs.js";
import type { TableIds } from "./saved-rooms.js";

const BACKWARDS = { reverse: true, exclusiveStart: true, inclusiveEnd: true };

/** Reads one room's entries. No range may hold both idempotency keys and other entries. */
export class LmdbTable implements ListableTable {
  readonly #database: Database;
  readonly #tableId: string;
  readonly #keysId: string;

  constructor(database: Database, { tableId, keysId = tableId }: TableIds) {
    this.#database = database;
    this.#tableId = tableId;
    this.#keysId = keysId;
  }

  async keys(from: string, to: string, limit: number): Promise<string[]> {
    return this.#keysIn(this.#prefixOf(from), from, to, { limit });
  }

  async lastKey(from: string, to: string): Promise<string | undefined> {
    return this.#keysIn(this.#prefixOf(from), to, from, { ...BACKWARDS, limit: 1 })[0];
  }

  get(key: string): Buffer | undefined {
    const { reads } = this.#database;
    const value = reads.get(Buffer.from(this.#prefixOf(key) + key));
    return value && unpack(reads, value);
  }

  async scan(from: string, to: string, limit: number, bytesMax = Infinity): Promise<Entry[]> {
    // A range of one key is a lookup, which costs a third of what a cursor does.
    if (to.length === from.length + 1 && to === `${from}\0`) {
      const value = this.get(from);
      return value ? [{ key: from, value }] : [];
    }
    const prefix = this.#prefixOf(from);
    const range = { start: Buffer.from(prefix + from), end: Buffer.from(prefix + to), limit };
    return this.#entriesIn(range, prefix, bytesMax);
  }

  async scanDown(from: string, to: string, limit: number, bytesMax = Infinity): Promise<Entry[]> {
    const prefix = this.#prefixOf(from);
    const range = { start: Buffer.from(prefix + to), end: Buffer.from(prefix + from), limit, ...BACKWARDS };
    return this.#entriesIn(range, prefix, bytesMax);
  }

  #entriesIn(range: RangeOptions, prefix: string, bytesMax: number): Entry[] {
    const { reads } = this.#database;
    const entries: Entry[] = [];
    let bytes = 0;
    for (const stored of reads.getRange(range)) {
      const value = unpack(reads, stored.value);
      entries.push({
        key: stored.key.toString("utf8", prefix.length),
        value,
        checksum: checksumIn(stored.value),
      });
      bytes += value.length;
      if (bytes >= bytesMax) break;
    }
    return entries;
  }

  #prefixOf(key: string): string {
    return `t${isKeyEntry(key) ? this.#keysId : this.#tableId}`;
  }

  #keysIn(prefix: string, start: string, end: string, options: RangeOptions): string[] {
    const range = { ...options, start: Buffer.from(prefix + start), end: Buffer.from(prefix + end) };
    return [...this.#database.reads.getKeys(range).map((key) => key.toString("utf8", prefix.length))];
  }
}
