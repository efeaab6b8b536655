import type { BoardConf } from "../../conf.js";
import {
  EVENT_PREFIX,
  INDEX_PREFIX,
  indexPartName,
  ordinalOf,
  POST_PREFIX,
  postKey,
  TASK_PREFIX,
} from "../keys.js";
import { bytesOf, type Row, type Rows, type Tally, writtenMs } from "./rows.js";

/** Holds one session's rows to retention_seconds and retention_bytes_max. */
export class Retention {
  readonly #rows: Rows;
  readonly #conf: BoardConf;

  constructor(rows: Rows, conf: BoardConf) {
    this.#rows = rows;
    this.#conf = conf;
  }

  /** Tasks stay until the board deletes them, however long it has been stopped. */
  hasExpired(row: Row): boolean {
    const isOld = writtenMs(row) < Date.now() - this.#conf.retention_seconds * 1000;
    return isOld && !this.#rows.entryOf(row).key.startsWith(TASK_PREFIX);
  }

  /** Returns how many it dropped. It takes a batch of the expired at most, since reads pass over the rest. */
  trim(tally: Tally): number {
    const doomed: Buffer[] = [];
    let bytes = tally.bytes;
    for (const row of this.#oldestFirst()) {
      const mayExpire = doomed.length < this.#conf.batch_entries_max;
      if (bytes <= this.#conf.retention_bytes_max && !(mayExpire && this.hasExpired(row))) break;
      bytes -= bytesOf(row);
      doomed.push(row.key);
    }
    for (const key of doomed) this.#rows.remove(tally, key);
    if (doomed.length > 0) this.#trimIndex(tally);
    return doomed.length;
  }

  /**
   * The ordinal of the oldest post that has not expired. It is a binary search, because many expired posts
   * may be waiting for a sweep.
   */
  floor(head: number): number {
    let floor = Number.POSITIVE_INFINITY;
    for (let low = 1, high = head, probe = 1; low <= high; probe = Math.floor((low + high) / 2)) {
      const row = this.#rows.first(POST_PREFIX, postKey(probe));
      if (row && this.hasExpired(row)) {
        low = probe + 1;
      } else {
        if (row) floor = ordinalOf(this.#rows.entryOf(row).key) ?? probe;
        high = probe - 1;
      }
    }
    return floor;
  }

  /** Drops the parts of the stored index that end before the oldest post, and all of it if no post is left. */
  #trimIndex(tally: Tally): void {
    const oldest = this.#rows.first(POST_PREFIX);
    const end = oldest ? indexPartName(ordinalOf(this.#rows.entryOf(oldest).key) ?? 0) : "\u007f";
    for (const key of [...this.#rows.keys(INDEX_PREFIX, INDEX_PREFIX + end)]) this.#rows.remove(tally, key);
  }

  /** The posts and the events, in the order of their writing. */
  *#oldestFirst(): Generator<Row> {
    let [post, event] = [this.#rows.first(POST_PREFIX), this.#rows.first(EVENT_PREFIX)];
    for (;;) {
      const row = event && (!post || writtenMs(event) <= writtenMs(post)) ? event : post;
      if (!row) return;
      yield row;
      const after = `${this.#rows.entryOf(row).key}\u0000`;
      if (row === post) post = this.#rows.first(POST_PREFIX, after);
      else event = this.#rows.first(EVENT_PREFIX, after);
    }
  }
}
