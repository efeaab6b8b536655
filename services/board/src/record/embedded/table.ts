import { setImmediate as nextTurn } from "node:timers/promises";
import { flushed } from "@postroom/store/lmdb-file";
import type { BoardConf } from "../../conf.js";
import type { Progress } from "../../model/board.js";
import { EVENT_PREFIX, PANE_PREFIX, POST_PREFIX, postKey, TASK_PREFIX } from "../keys.js";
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
import { Retention } from "./retention.js";
import { bytesOf, type Database, type Row, Rows, type Tally, writtenMs } from "./rows.js";

/** A session's counters, under this prefix and its name. */
export const SUMMARY_PREFIX = "\u0001";
/** The newest ordinal of a session that has expired whole or been deleted, under this prefix and its name. */
const RETIRED_PREFIX = "\u0002";
/** A session's last deletion by an admin, under this prefix and its name. */
const DELETED_PREFIX = "\u0003";

interface Summary extends Tally {
  revision: number;
  head: number;
}

/** A deleted key loses its row. The newest deletion is kept under this key, for the progress that it records. */
const DELETION_KEY = PANE_PREFIX;

/** One session's record in LMDB. One process owns it, so it has no rivals. */
export class Table implements SessionRecord {
  readonly #db: Database;
  readonly #conf: BoardConf;
  readonly #rows: Rows;
  readonly #retention: Retention;
  readonly #summaryKey: Buffer;
  readonly #retiredKey: Buffer;
  readonly #deletedKey: Buffer;

  constructor(db: Database, conf: BoardConf, session: string) {
    this.#db = db;
    this.#conf = conf;
    this.#rows = new Rows(db, session);
    this.#retention = new Retention(this.#rows, conf);
    this.#summaryKey = Buffer.from(SUMMARY_PREFIX + session);
    this.#retiredKey = Buffer.from(RETIRED_PREFIX + session);
    this.#deletedKey = Buffer.from(DELETED_PREFIX + session);
  }

  async restore(): Promise<Snapshot> {
    const { revision, head, bytes } = this.#summary();
    const events = { start: this.#rows.keyOf(`${EVENT_PREFIX}\u007f`), end: this.#rows.keyOf(EVENT_PREFIX) };
    const newestEvent = this.#db.getRange({ ...events, reverse: true, limit: 1 });
    const standing = this.#unexpired([...this.#rows.standing(), ...newestEvent]);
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
      ? { parts: [], revision, floor: this.#retention.floor(summary.head) }
      : undefined;
  }

  async entriesAt(keys: readonly string[]): Promise<Entry[]> {
    return this.#unexpired(
      keys.flatMap((name) => {
        const key = this.#rows.keyOf(name);
        const value = this.#db.get(key);
        return value ? { key, value } : [];
      }),
    );
  }

  async *postsAfter(ordinal: number): AsyncGenerator<Entry[]> {
    for (let from = postKey(ordinal + 1); ; ) {
      const rows = this.#batchOf(this.#rows.under(POST_PREFIX, from));
      const last = rows.at(-1);
      if (!last) return;
      from = `${this.#rows.entryOf(last).key}\u0000`;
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
        if (deleted) this.#rows.remove(summary, this.#rows.keyOf(key));
        this.#rows.put(summary, this.#rows.rowOf(deleted ? DELETION_KEY : key, value));
      }
      count = entries.length;
      summary.revision += count;
      summary.head = head;
      this.#retention.trim(summary);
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
      const row = this.#rows.rowOf(deleted ? DELETION_KEY : key, value);
      bytes += bytesOf(row);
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
    for (const key of this.#rows.keys("", "\u007f")) {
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

  oldestTaskMs(): number {
    let oldestMs = Number.POSITIVE_INFINITY;
    for (const row of this.#rows.under(TASK_PREFIX)) oldestMs = Math.min(oldestMs, writtenMs(row));
    return oldestMs;
  }

  /** Drops what is past retention_seconds or retention_bytes_max, and the session if that leaves nothing. */
  async sweep(): Promise<void> {
    for (let dropped = 1; dropped > 0; ) {
      await this.#update((summary) => {
        for (const row of this.#rows.standing())
          if (this.#retention.hasExpired(row)) this.#rows.remove(summary, row.key);
        dropped = this.#retention.trim(summary);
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
      if (summary.revision > 0 && !this.#rows.first("")) {
        this.#db.removeSync(this.#summaryKey);
        this.#db.putSync(this.#retiredKey, Buffer.from(String(summary.head)));
      } else if (after !== before) {
        this.#db.putSync(this.#summaryKey, Buffer.from(after));
      }
    });
    await flushed(this.#db, write);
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
    return rows.filter((row) => !this.#retention.hasExpired(row)).map((row) => this.#rows.entryOf(row));
  }
}
