import { setImmediate as nextTurn } from "node:timers/promises";
import { flushed } from "@postroom/store/lmdb-file";
import type { RootDatabase } from "lmdb";
import type { BoardConf } from "../../conf.js";
import type { Progress } from "../../model/board.js";
import {
  EVENT_PREFIX,
  INDEX_PREFIX,
  indexPartName,
  ordinalOf,
  PANE_PREFIX,
  POST_PREFIX,
  postKey,
  STANDING_PREFIXES,
} from "../keys.js";
import {
  type Appended,
  type Creation,
  type Deletion,
  type Entry,
  READ_PART_BYTES,
  type Sequel,
  type SessionRecord,
  type Snapshot,
} from "../record.js";

export type Database = RootDatabase<Buffer, Buffer>;

/** A session's counters, under this prefix and its name. */
export const SUMMARY_PREFIX = "\u0001";
/** The newest ordinal of a session that has expired whole or been deleted, under this prefix and its name. */
const RETIRED_PREFIX = "\u0002";
/** A session's last deletion by an admin, under this prefix and its name. */
const DELETED_PREFIX = "\u0003";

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
  readonly #retiredKey: Buffer;
  readonly #deletedKey: Buffer;

  constructor(db: Database, conf: BoardConf, session: string) {
    this.#db = db;
    this.#conf = conf;
    this.#prefix = `${session}/`;
    this.#summaryKey = Buffer.from(SUMMARY_PREFIX + session);
    this.#retiredKey = Buffer.from(RETIRED_PREFIX + session);
    this.#deletedKey = Buffer.from(DELETED_PREFIX + session);
  }

  async restore(): Promise<Snapshot> {
    const { revision, head, bytes } = this.#summary();
    const events = { start: this.#keyOf(`${EVENT_PREFIX}\u007f`), end: this.#keyOf(EVENT_PREFIX) };
    const newestEvent = this.#db.getRange({ ...events, reverse: true, limit: 1 });
    const standing = this.#unexpired([...this.#standingRows(), ...newestEvent]);
    return {
      standing,
      postsAfter: (ordinal) => this.postsAfter(ordinal),
      revision,
      bytes,
      usedOrdinalMax: head,
      deletion: this.#deletion(),
    };
  }

  async since(revision: number): Promise<Sequel | undefined> {
    const summary = this.#summary();
    return summary.revision === revision
      ? { parts: [], revision, floor: this.#floor(summary.head) }
      : undefined;
  }

  async entriesAt(keys: readonly string[]): Promise<Entry[]> {
    return this.#unexpired(
      keys.flatMap((name) => {
        const key = this.#keyOf(name);
        const value = this.#db.get(key);
        return value ? { key, value } : [];
      }),
    );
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
    let count = 0;
    await this.#update((summary) => {
      if (summary.revision !== revision) return;
      if (revision === 0) this.#db.removeSync(this.#retiredKey);
      for (const { key, value, deleted } of entries) {
        if (deleted) this.#remove(summary, this.#keyOf(key));
        this.#put(summary, this.#keyOf(deleted ? DELETION_KEY : key), value);
      }
      count = entries.length;
      summary.revision += count;
      summary.head = head;
      this.#trim(summary);
    });
    return { count, revision: revision + count };
  }

  /**
   * This and `remove` write an LMDB batch, which LMDB's own thread runs. A transaction would use the main
   * one.
   */
  async create(entries: readonly Entry[], head: number): Promise<Creation> {
    if (this.#summary().revision > 0) return "exists";
    const rows: Row[] = [];
    let bytes = 0;
    for (const { key, value, deleted } of entries) {
      const row = { key: this.#keyOf(deleted ? DELETION_KEY : key), value: timed(value) };
      bytes += row.key.length + row.value.length;
      if (rows.push(row) % this.#conf.batch_entries_max === 0) await nextTurn();
    }
    if (bytes > this.#conf.retention_bytes_max) return "too-large";
    const summary: Summary = { revision: rows.length, head, bytes };
    const write = this.#db.batch(() => {
      for (const { key, value } of rows) void this.#db.put(key, value);
      void this.#db.put(this.#summaryKey, Buffer.from(JSON.stringify(summary)));
      void this.#db.remove(this.#retiredKey);
    });
    await flushed(this.#db, write);
    return "created";
  }

  async remove({ head, intake }: Progress): Promise<boolean> {
    if (this.#summary().revision === 0) return false;
    const keys: Buffer[] = [];
    for (const key of this.#db.getKeys({ start: this.#keyOf(""), end: this.#keyOf("\u007f") })) {
      if (keys.push(key) % this.#conf.batch_entries_max === 0) await nextTurn();
    }
    const deletion: Deletion = { count: (this.#deletion()?.count ?? 0) + 1, intake };
    const write = this.#db.batch(() => {
      for (const key of [...keys, this.#summaryKey]) void this.#db.remove(key);
      void this.#db.put(this.#retiredKey, Buffer.from(String(head)));
      void this.#db.put(this.#deletedKey, Buffer.from(JSON.stringify(deletion)));
    });
    await flushed(this.#db, write);
    return true;
  }

  async wasReplaced(): Promise<boolean> {
    return false;
  }

  wantTurn(): void {}

  /** Drops what is past retention_seconds or retention_bytes_max, and the session if that leaves nothing. */
  async sweep(): Promise<void> {
    for (let dropped = 1; dropped > 0; ) {
      await this.#update((summary) => {
        for (const row of this.#standingRows()) if (this.#expired(row)) this.#remove(summary, row.key);
        dropped = this.#trim(summary);
      });
    }
  }

  /** A transaction that changes nothing costs no flush. */
  async #update(change: (summary: Summary) => void): Promise<void> {
    const write = this.#db.childTransaction(() => {
      const summary = this.#summary();
      const before = JSON.stringify(summary);
      change(summary);
      const after = JSON.stringify(summary);
      if (summary.revision > 0 && !this.#firstRow("")) {
        this.#db.removeSync(this.#summaryKey);
        this.#db.putSync(this.#retiredKey, Buffer.from(String(summary.head)));
      } else if (after !== before) {
        this.#db.putSync(this.#summaryKey, Buffer.from(after));
      }
    });
    await flushed(this.#db, write);
  }

  /** Returns how many it dropped. It takes a batch of the expired at most, since reads pass over the rest. */
  #trim(summary: Summary): number {
    const doomed: Buffer[] = [];
    let bytes = summary.bytes;
    for (const row of this.#oldestFirst()) {
      const mayExpire = doomed.length < this.#conf.batch_entries_max;
      if (bytes <= this.#conf.retention_bytes_max && !(mayExpire && this.#expired(row))) break;
      bytes -= row.key.length + row.value.length;
      doomed.push(row.key);
    }
    for (const key of doomed) this.#remove(summary, key);
    if (doomed.length > 0) this.#trimIndex(summary);
    return doomed.length;
  }

  /** Drops the parts of the stored index that end before the oldest post, and all of it if no post is left. */
  #trimIndex(summary: Summary): void {
    const oldest = this.#firstRow(POST_PREFIX);
    const end = oldest ? indexPartName(ordinalOf(this.#entryOf(oldest).key) ?? 0) : "\u007f";
    const range = { start: this.#keyOf(INDEX_PREFIX), end: this.#keyOf(INDEX_PREFIX + end) };
    for (const key of [...this.#db.getKeys(range)]) this.#remove(summary, key);
  }

  /** The posts and the events, in the order of their writing. */
  *#oldestFirst(): Generator<Row> {
    let [post, event] = [this.#firstRow(POST_PREFIX), this.#firstRow(EVENT_PREFIX)];
    for (;;) {
      const row = event && (!post || writtenMs(event) <= writtenMs(post)) ? event : post;
      if (!row) return;
      yield row;
      const after = `${this.#entryOf(row).key}\u0000`;
      if (row === post) post = this.#firstRow(POST_PREFIX, after);
      else event = this.#firstRow(EVENT_PREFIX, after);
    }
  }

  /**
   * The ordinal of the oldest post that has not expired. It is a binary search, because many expired posts
   * may be waiting for a sweep.
   */
  #floor(head: number): number {
    let floor = Number.POSITIVE_INFINITY;
    for (let low = 1, high = head, probe = 1; low <= high; probe = Math.floor((low + high) / 2)) {
      const row = this.#firstRow(POST_PREFIX, postKey(probe));
      if (row && this.#expired(row)) {
        low = probe + 1;
      } else {
        if (row) floor = ordinalOf(this.#entryOf(row).key) ?? probe;
        high = probe - 1;
      }
    }
    return floor;
  }

  #standingRows(): Row[] {
    return STANDING_PREFIXES.flatMap((prefix) => [...this.#rows(prefix)]);
  }

  #firstRow(prefix: string, from = prefix): Row | undefined {
    const [row] = this.#rows(prefix, from);
    return row;
  }

  #put(summary: Summary, key: Buffer, value: Uint8Array): void {
    this.#remove(summary, key);
    this.#db.putSync(key, timed(value));
    summary.bytes += key.length + TIME_BYTES + value.length;
  }

  #remove(summary: Summary, key: Buffer): void {
    const valueBytes = this.#db.getBinaryFast(key)?.length;
    if (valueBytes === undefined) return;
    this.#db.removeSync(key);
    summary.bytes -= key.length + valueBytes;
  }

  #summary(): Summary {
    const stored = this.#db.get(this.#summaryKey);
    if (stored) return JSON.parse(stored.toString());
    return { revision: 0, head: Number(this.#db.get(this.#retiredKey)?.toString() ?? 0), bytes: 0 };
  }

  #deletion(): Deletion | undefined {
    const stored = this.#db.get(this.#deletedKey);
    return stored && JSON.parse(stored.toString());
  }

  #rows(prefix: string, from = prefix): Iterable<Row> {
    return this.#db.getRange({ start: this.#keyOf(from), end: this.#keyOf(`${prefix}\u007f`) });
  }

  #batchOf(rows: Iterable<Row>): Row[] {
    const batch: Row[] = [];
    let bytes = 0;
    for (const row of rows) {
      bytes += row.value.length;
      if (batch.push(row) >= this.#conf.batch_entries_max || bytes >= READ_PART_BYTES) break;
    }
    return batch;
  }

  #unexpired(rows: Row[]): Entry[] {
    return rows.filter((row) => !this.#expired(row)).map((row) => this.#entryOf(row));
  }

  #expired(row: Row): boolean {
    return writtenMs(row) < Date.now() - this.#conf.retention_seconds * 1000;
  }

  #keyOf(key: string): Buffer {
    return Buffer.from(this.#prefix + key);
  }

  #entryOf({ key, value }: Row): Entry {
    return { key: key.toString("utf8", this.#prefix.length), value: value.subarray(TIME_BYTES) };
  }
}

/** A row too short to hold its time never expires, so that the reader counts it as skipped. */
function writtenMs({ value }: Row): number {
  return value.length >= TIME_BYTES ? value.readDoubleBE() : Number.POSITIVE_INFINITY;
}

function timed(value: Uint8Array): Buffer {
  const row = Buffer.allocUnsafe(TIME_BYTES + value.length);
  row.writeDoubleBE(Date.now());
  row.set(value, TIME_BYTES);
  return row;
}
