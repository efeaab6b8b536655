import type { RangeOptions } from "lmdb";
import type { Database } from "./database.js";
import { isKeyEntry } from "./layout/key-index.js";
import type { ListableTable } from "./layout/room-editor.js";
import type { Entry } from "./layout/table.js";
import { unpack } from "./packs.js";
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

  async scan(from: string, to: string, limit: number): Promise<Entry[]> {
    const { reads } = this.#database;
    const prefix = this.#prefixOf(from);
    // A range of one key is a lookup, which costs a third of what a cursor does.
    if (to.length === from.length + 1 && to === `${from}\0`) {
      const value = reads.get(Buffer.from(prefix + from));
      return value ? [{ key: from, value: unpack(reads, value) }] : [];
    }
    return this.#entriesIn(prefix, from, to, { limit });
  }

  async scanDown(from: string, to: string, limit: number): Promise<Entry[]> {
    return this.#entriesIn(this.#prefixOf(from), to, from, { ...BACKWARDS, limit });
  }

  #entriesIn(prefix: string, start: string, end: string, options: RangeOptions): Entry[] {
    const { reads } = this.#database;
    const entries: Entry[] = [];
    const range = { ...options, start: Buffer.from(prefix + start), end: Buffer.from(prefix + end) };
    for (const { key, value } of reads.getRange(range))
      entries.push({ key: key.toString("utf8", prefix.length), value: unpack(reads, value) });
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
