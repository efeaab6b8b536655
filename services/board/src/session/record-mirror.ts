import { randomBytes } from "node:crypto";
import { Board, type Change } from "../model/board.js";
import type { Command } from "../model/plan.js";
import type { Post } from "../model/post.js";
import { encode } from "../record/codec.js";
import type { SessionRecord, Slice } from "../record/record.js";
import { batchQuota } from "./batch.js";
import type { Context } from "./context.js";
import { type Decoded, decodeAll, replay } from "./restore.js";
import type { WatchBuffer } from "./watch-buffer.js";
import { entryBytes, type Write } from "./write.js";

/** What a record held when it was last read whole. */
export interface RestoreCounts {
  posts: number;
  registrations: number;
  /** Entries that could not be decoded, including those read since. */
  skipped: number;
}

/**
 * Keeps a board in step with its record. The board is always the record up to `revision`, followed by
 * the writes that are unsaved. Its methods that do I/O must be called one at a time.
 */
export class RecordMirror {
  readonly #context: Context;
  readonly #record: SessionRecord;
  readonly #watchBuffer: WatchBuffer;
  /** Makes the ids of these writes differ from those of any other replica or restart. */
  readonly #idPrefix = randomBytes(6).toString("base64url");
  readonly #omitted = new WeakSet<Post>();
  #writeCount = 0;
  #unsaved: Write[] = [];
  board: Board;
  revision = 0;
  /** The newest ordinal that the record is known to have. */
  storedHead = 0;
  /** A running total of the stored size of every post shown, from any replica. It times the roster's renewal. */
  postBytes = 0;
  /** Undefined until the record has been read. */
  restored: RestoreCounts | undefined;

  constructor(context: Context, record: SessionRecord, watchBuffer: WatchBuffer) {
    this.#context = context;
    this.#record = record;
    this.#watchBuffer = watchBuffer;
    this.board = new Board(context.conf);
  }

  get unsaved(): readonly Write[] {
    return this.#unsaved;
  }

  isStored(post: Post): boolean {
    return post.ordinal <= this.storedHead && !this.#omitted.has(post);
  }

  /** Encodes a change. Of a post too large for the store only the ordinal is written, so later posts can follow. */
  prepare(command: Command, change: Change): Write {
    const id = `${this.#idPrefix}.${++this.#writeCount}`;
    let entry = encode(change, id);
    if (change.effect.type === "post" && entry.value.length > this.#context.store.valueBytesMax) {
      this.#omitted.add(change.effect.post);
      entry = encode({ ...change, effect: { type: "omission" } }, id);
    }
    return { id, command, change, entry };
  }

  /** Stores writes and then shows them. Returns how many were stored, which is fewer if a rival wrote first. */
  async commit(writes: readonly Write[]): Promise<number> {
    const count = await this.#append(writes);
    this.#show(writes.slice(0, count));
    return count;
  }

  /** Shows writes that the store may or may not have taken, and keeps them for when it is back. */
  showUnsaved(writes: readonly Write[]): void {
    for (const write of writes) {
      this.#unsaved.push(write);
      this.#context.unsavedBytes += entryBytes(write);
    }
    this.#show(writes);
  }

  /** Stores the unsaved writes. False if a rival got in first. */
  async flush(): Promise<boolean> {
    while (this.#unsaved.length > 0) {
      const writes = batchQuota(this.#context.conf).takeFrom(this.#unsaved, 0, entryBytes);
      const count = await this.#append(writes);
      this.#takeUnsaved(count);
      if (count < writes.length) return false;
    }
    return true;
  }

  /**
   * Reads what other replicas have written. If that conflicts with the unsaved writes, the board is rebuilt
   * without them, and their commands are returned to be decided again.
   */
  async catchUp(): Promise<Command[]> {
    const slice = this.restored && (await this.#record.since(this.revision));
    return slice && this.#applySlice(slice) ? [] : this.#reload();
  }

  async #append(writes: readonly Write[]): Promise<number> {
    const head = writes.at(-1)?.change.head;
    if (head === undefined) return 0;
    const { metrics } = this.#context;
    const flushed = metrics.flushSeconds.startTimer();
    const entries = writes.map(({ entry }) => entry);
    const { count, revision } = await this.#record.append(this.revision, entries, head);
    flushed();
    metrics.batchEntries.observe(writes.length);
    this.revision = revision;
    this.storedHead = writes[count - 1]?.change.head ?? this.storedHead;
    return count;
  }

  /** Applies newly read entries. False if they conflict with the board, which must then be rebuilt. */
  #applySlice({ entries, revision }: Slice): boolean {
    if (entries.length === 0) return revision === this.revision;
    const decoded = decodeAll(entries);
    if (this.#unsaved.length > 0) {
      // The board already shows the unsaved writes, so any other entry is a conflict.
      if (this.#dropStored(decoded) < entries.length) return false;
    } else {
      const { head } = this.board;
      if (decoded.readable.some(({ change }) => change.effect.type === "post" && change.head <= head))
        return false;
      if (this.restored) this.restored.skipped += decoded.skipped;
      this.board.head = Math.max(head, decoded.head);
      this.storedHead = this.board.head;
      this.#show(decoded.readable);
    }
    this.revision = revision;
    return true;
  }

  /** Rebuilds the board from the record. Returns the commands of the unsaved writes that it does not have. */
  async #reload(): Promise<Command[]> {
    const { conf } = this.#context;
    const { entries, revision, usedOrdinalMax } = await this.#record.restore(conf.max_posts);
    const decoded = decodeAll(entries);
    this.#dropStored(decoded);
    const displaced = new Set(this.#takeUnsaved(this.#unsaved.length).map(({ command }) => command));
    // Ordinals must not start again when the record has expired or been wiped.
    const head = Math.max(decoded.head, usedOrdinalMax, entries.length === 0 ? this.storedHead : 0);
    this.#watchBuffer.reset(head === this.storedHead ? undefined : Math.min(head, this.storedHead));
    this.board = replay(
      conf,
      decoded.readable.map(({ change }) => change),
      head,
    );
    this.revision = revision;
    this.storedHead = head;
    const { posts, evicted } = this.board.view.counts;
    this.restored = {
      posts: posts + evicted,
      registrations: this.board.roster.size,
      skipped: decoded.skipped,
    };
    this.#watchBuffer.announce(head);
    return [...displaced];
  }

  /**
   * Drops the unsaved writes that were stored after all, and returns how many of them are among the entries.
   * Writes are stored in order, so all before the last one found were stored too.
   */
  #dropStored({ readable }: Decoded): number {
    const ids = new Set(readable.map(({ change }) => change.id));
    const stored = this.#takeUnsaved(this.#unsaved.findLastIndex(({ id }) => ids.has(id)) + 1);
    this.storedHead = stored.at(-1)?.change.head ?? this.storedHead;
    return stored.filter(({ id }) => ids.has(id)).length;
  }

  #takeUnsaved(count: number): Write[] {
    const taken = this.#unsaved.splice(0, count);
    for (const write of taken) this.#context.unsavedBytes -= entryBytes(write);
    return taken;
  }

  #show(written: readonly Pick<Write, "change" | "entry">[]): void {
    for (const { change, entry } of written) {
      this.board.apply(change);
      if (change.effect.type !== "post") continue;
      this.#watchBuffer.push(change.effect.post);
      this.postBytes += entryBytes({ entry });
    }
    this.#watchBuffer.announce(this.board.head);
  }
}
