import { setImmediate as nextTurn } from "node:timers/promises";
import { committed } from "@postroom/store/store-folder";
import type { RootDatabase } from "lmdb";
import type { BoardConf } from "../../conf.js";
import { PANE_PREFIX, POST_PREFIX, postKey } from "../keys.js";
import type { Appended, Entry, SessionRecord, Slice, Snapshot } from "../record.js";

export type Database = RootDatabase<Buffer, Buffer>;

/** A session's counters, under this prefix and its name. Unlike its entries, they never expire. */
export const SUMMARY_PREFIX = "\u0001";

interface Summary {
  revision: number;
  head: number;
  bytes: number;
}

interface Row {
  readonly key: Buffer;
  readonly value: Buffer;
}

/** Each value starts with the time of its write. */
const TIME_BYTES = 8;
/** A deleted key loses its row. The newest deletion is kept under this key, for the progress that it records. */
const DELETION_KEY = PANE_PREFIX;

/** One session's rows in LMDB, each under "<session>/<key>". One process owns them, so it has no rivals. */
export class Table implements SessionRecord {
  readonly #db: Database;
  readonly #conf: BoardConf;
  readonly #prefix: string;
  readonly #summaryKey: Buffer;

  constructor(db: Database, conf: BoardConf, session: string) {
    this.#db = db;
    this.#conf = conf;
    this.#prefix = `${session}/`;
    this.#summaryKey = Buffer.from(SUMMARY_PREFIX + session);
  }

  async restore(newest: number): Promise<Snapshot> {
    const { revision, head } = this.#summary();
    const rows = [
      ...this.#rows(PANE_PREFIX),
      ...this.#rows(POST_PREFIX, postKey(Math.max(head - newest, 0) + 1)),
    ];
    return { entries: this.#unexpired(rows), revision, usedOrdinalMax: head };
  }

  async since(revision: number): Promise<Slice> {
    return { entries: [], revision };
  }

  async *postsAfter(ordinal: number): AsyncGenerator<Entry[]> {
    for (let from = postKey(ordinal + 1); ; ) {
      const rows = this.#batchOf(this.#rows(POST_PREFIX, from));
      const last = rows.at(-1);
      if (!last) return;
      from = `${this.#entryOf(last).key}\u0000`;
      yield this.#unexpired(rows);
      await nextTurn();
    }
  }

  async append(revision: number, entries: readonly Entry[], head: number): Promise<Appended> {
    const appended = { count: entries.length, revision: revision + entries.length };
    await this.#update((summary) => {
      for (const { key, value, deleted } of entries) {
        if (deleted) this.#remove(summary, this.#keyOf(key));
        this.#put(summary, this.#keyOf(deleted ? DELETION_KEY : key), value);
      }
      summary.revision = appended.revision;
      summary.head = head;
      this.#trimPosts(summary);
    });
    return appended;
  }

  wantTurn(): void {}

  /** Drops what is past retention_seconds or retention_bytes_max, without waiting for the next write. */
  sweep(): Promise<void> {
    return this.#update((summary) => {
      for (const row of [...this.#rows(PANE_PREFIX)]) if (this.#expired(row)) this.#remove(summary, row.key);
      this.#trimPosts(summary);
    });
  }

  /** A transaction that changes nothing costs no flush. */
  async #update(change: (summary: Summary) => void): Promise<void> {
    const write = this.#db.childTransaction(() => {
      const summary = this.#summary();
      const before = JSON.stringify(summary);
      change(summary);
      const after = JSON.stringify(summary);
      if (after !== before) this.#db.putSync(this.#summaryKey, Buffer.from(after));
    });
    await committed(write);
  }

  #trimPosts(summary: Summary): void {
    const doomed: Buffer[] = [];
    let bytes = summary.bytes;
    for (const row of this.#rows(POST_PREFIX)) {
      if (bytes <= this.#conf.retention_bytes_max && !this.#expired(row)) break;
      bytes -= row.key.length + row.value.length;
      doomed.push(row.key);
    }
    for (const key of doomed) this.#remove(summary, key);
  }

  #put(summary: Summary, key: Buffer, value: Uint8Array): void {
    const timed = Buffer.allocUnsafe(TIME_BYTES + value.length);
    timed.writeDoubleBE(Date.now());
    timed.set(value, TIME_BYTES);
    this.#remove(summary, key);
    this.#db.putSync(key, timed);
    summary.bytes += key.length + timed.length;
  }

  #remove(summary: Summary, key: Buffer): void {
    const valueBytes = this.#db.getBinaryFast(key)?.length;
    if (valueBytes === undefined) return;
    this.#db.removeSync(key);
    summary.bytes -= key.length + valueBytes;
  }

  #summary(): Summary {
    const stored = this.#db.get(this.#summaryKey);
    return stored ? JSON.parse(stored.toString()) : { revision: 0, head: 0, bytes: 0 };
  }

  #rows(prefix: string, from = prefix): Iterable<Row> {
    return this.#db.getRange({ start: this.#keyOf(from), end: this.#keyOf(`${prefix}\u007f`) });
  }

  #batchOf(rows: Iterable<Row>): Row[] {
    const batch: Row[] = [];
    let bytes = 0;
    for (const row of rows) {
      bytes += row.value.length;
      if (batch.push(row) >= this.#conf.batch_entries_max || bytes >= this.#conf.batch_bytes_max) break;
    }
    return batch;
  }

  #unexpired(rows: Row[]): Entry[] {
    return rows.filter((row) => !this.#expired(row)).map((row) => this.#entryOf(row));
  }

  /** A row too short to hold its time is kept, so that the reader counts it as skipped. */
  #expired({ value }: Row): boolean {
    return (
      value.length >= TIME_BYTES && value.readDoubleBE() < Date.now() - this.#conf.retention_seconds * 1000
    );
  }

  #keyOf(key: string): Buffer {
    return Buffer.from(this.#prefix + key);
  }

  #entryOf({ key, value }: Row): Entry {
    return { key: key.toString("utf8", this.#prefix.length), value: value.subarray(TIME_BYTES) };
  }
}
