import { followStored } from "@postroom/store/halt";
import { Board } from "../model/board.js";
import { concernsOfEffect } from "../model/concerns.js";
import type { Command } from "../model/plan.js";
import type { Post } from "../model/post.js";
import { Posts } from "../model/posts/posts.js";
import { isDeletion } from "../record/codec.js";
import { isIndexEntry } from "../record/keys.js";
import type { Entry, SessionRecord, Slice } from "../record/record.js";
import { batchQuota } from "./batch.js";
import type { Context } from "./context.js";
import { Pace } from "./pace.js";
import { type Decoded, decodeAll, listsAny, replay } from "./restore.js";
import { Outrun, readSequels, readSnapshot, type Wanted } from "./sequels.js";
import { IndexWriter } from "./stored-index.js";
import { UnsavedWrites } from "./unsaved-writes.js";
import type { WatchBuffer } from "./watch-buffer.js";
import { entryBytes, type Write, WriteEncoder } from "./write.js";

/** What a record held when it was last read whole. */
export interface RestoreCounts {
  posts: number;
  registrations: number;
  /** The keys of the entries that could not be decoded, including those read since. */
  damaged: Set<string>;
}

/**
 * Keeps a board in step with its record. The board is always the record up to `revision`, followed by
 * the writes that are unsaved. Its methods that do I/O must be called one at a time.
 */
export class RecordMirror {
  readonly #context: Context;
  readonly #record: SessionRecord;
  readonly #watchBuffer: WatchBuffer;
  readonly #onResize: () => void;
  readonly #unsaved: UnsavedWrites;
  /** The store's count of the session's deletions, when the record was last read whole. */
  #storedDeletions = 0;
  /** The head at that time. */
  #loadedHead = 0;
  /** The board that is being read from the record, and will replace `board`. */
  #nextBoard: Board | undefined;
  /** A rebuilding has begun and not ended, so `revision` may be that of a record that is gone. */
  #isReloadDue = true;
  /** The board lists a post that has since been damaged, and so may the stored index. */
  #isIndexWrong = false;
  /** Undefined until the record has been read. */
  #indexWriter: IndexWriter | undefined;
  readonly encoder: WriteEncoder;
  board: Board;
  /** False before the record is read, after `shedOutlines`, and once rivals have outrun a read. */
  isWhole = false;
  revision = 0;
  /** The newest ordinal that the record is known to have. */
  storedHead = 0;
  /** A running total of the stored size of posts, events, deletions and the index, from any replica. It times renewals. */
  postBytes = 0;
  /** How many times the session has been found deleted since it was loaded. */
  deletions = 0;
  /** How many times an import has put posts at ordinals that an earlier session of this name had used. */
  backfills = 0;
  /** Undefined until the record has been read. */
  restored: RestoreCounts | undefined;

  constructor(context: Context, record: SessionRecord, watchBuffer: WatchBuffer, onResize: () => void) {
    this.#onResize = onResize;
    this.#context = context;
    this.#record = record;
    this.#watchBuffer = watchBuffer;
    this.#unsaved = new UnsavedWrites(context);
    this.encoder = new WriteEncoder(context.store);
    this.board = new Board(context.conf);
  }

  get unsaved(): readonly Write[] {
    return this.#unsaved.all;
  }

  /** The posts that take up memory: the board's, and those of a reading that is under way. */
  get postsInMemory(): Posts[] {
    return this.#nextBoard ? [this.board.posts, this.#nextBoard.posts] : [this.board.posts];
  }

  /** How many posts the record has. */
  get storedPosts(): number {
    const waiting = this.unsaved.filter(({ change, omitted }) => change.effect.type === "post" && !omitted);
    return this.board.posts.index.recorded - waiting.length;
  }

  /** Whether `commit` has some of the index to store, even with no writes. */
  get isIndexDue(): boolean {
    return this.isWhole && this.#indexWriter?.isDue(this.board) === true;
  }

  /** Counts entries that a read could not decode. If the board lists one, the next catching up rebuilds it. */
  noteDamaged(keys: readonly string[]): void {
    for (const key of keys) this.restored?.damaged.add(key);
    this.#isIndexWrong ||= listsAny(this.board, keys);
  }

  isStored({ ordinal }: Pick<Post, "ordinal">): boolean {
    return ordinal <= this.storedHead && !this.board.posts.index.get(ordinal)?.omitted;
  }

  /** Unsaved posts stay, since the record cannot give them back. */
  shedPosts(bytes: number): void {
    this.board.posts.shed(bytes, this.storedHead);
    this.#nextBoard?.posts.shed(bytes, Number.POSITIVE_INFINITY);
  }

  /** Keeps all but the posts, which a watcher can do without. Nothing may be unsaved. */
  shedOutlines(): void {
    this.board.posts = new Posts(this.#context.conf);
    this.isWhole = false;
  }

  /**
   * Stores writes and then shows them. Returns how many were stored, which is fewer if a rival wrote first.
   * What is due of the index goes in front, and so costs no flush of its own. Nothing may be unsaved.
   */
  async commit(writes: readonly Write[]): Promise<number> {
    const index = this.restored && this.#indexWriter?.next(this.board, this.restored.damaged);
    const stored = await this.#append(writes, index);
    followStored(() => {
      this.#noteStored(stored);
      this.#show(stored);
    });
    return stored.length;
  }

  /** Shows writes that the store may or may not have taken, and keeps them for when it is back. */
  showUnsaved(writes: readonly Write[]): void {
    this.#unsaved.add(writes);
    this.#show(writes);
  }

  /** Stores the unsaved writes. False if a rival got in first. */
  async flush(): Promise<boolean> {
    while (this.unsaved.length > 0) {
      const writes = batchQuota(this.#context.conf).takeFrom(this.unsaved, 0, entryBytes);
      const { length } = await this.#append(writes);
      this.#noteStored(this.#unsaved.take(length));
      if (length < writes.length) return false;
    }
    return true;
  }

  /**
   * Reads what other replicas have written. If that conflicts with the unsaved writes, the board is rebuilt
   * without them, and their commands are returned to be decided again. It is also rebuilt if it is
   * `wanted` whole and is not.
   */
  async catchUp(wanted: Wanted): Promise<Command[]> {
    const suffices = !this.#isReloadDue && !this.#isIndexWrong && (this.isWhole || wanted === "newest");
    try {
      return suffices && (await this.#readOn(wanted)) ? [] : await this.#reload();
    } catch (error) {
      if (error instanceof Outrun) this.isWhole = false;
      throw error;
    }
  }

  /** Gives the writes that were stored. */
  async #append(writes: readonly Write[], index: readonly Entry[] = []): Promise<Write[]> {
    const entries = [...index, ...writes.map(({ entry }) => entry)];
    if (entries.length === 0) return [];
    const head = writes.at(-1)?.change.head ?? this.storedHead;
    const { metrics } = this.#context;
    const flushed = metrics.flushSeconds.startTimer();
    const appended = await this.#record.append(this.revision, entries, head);
    flushed();
    metrics.batchEntries.observe(entries.length);
    this.revision = appended.revision;
    if (appended.count >= index.length) this.#noteIndex(index);
    return writes.slice(0, Math.max(appended.count - index.length, 0));
  }

  #noteStored(writes: readonly Write[]): void {
    this.storedHead = writes.at(-1)?.change.head ?? this.storedHead;
  }

  #noteIndex(entries: readonly Entry[]): void {
    this.#indexWriter?.noteStored(entries);
    for (const entry of entries) this.postBytes += entryBytes({ entry });
  }

  /** Reads on from `revision`. False if the board must be rebuilt to get any further. */
  async #readOn(wanted: Wanted): Promise<boolean> {
    const pace = new Pace();
    const last = await readSequels(this.#record, this.revision, wanted, async (slice) =>
      this.#applySlice(slice, await decodeAll(slice.entries, pace)),
    );
    if (!last) return false;
    const { posts } = this.board;
    const target = Math.min(last.floor, this.storedHead + 1);
    while (posts.index.floor < target) {
      const from = Math.max(posts.index.floor, posts.index.firstOrdinal);
      posts.raiseFloor(Math.min(from + this.#context.conf.batch_entries_max, target));
      if (pace.isDue) await pace.rest();
    }
    return true;
  }

  #applySlice({ entries, revision }: Slice, decoded: Decoded): boolean {
    if (this.unsaved.length > 0) {
      const ids = new Set(decoded.readable.map(({ change }) => change.id));
      const stored = this.#unsaved.takeStored(ids);
      this.#noteStored(stored);
      // The board already shows the unsaved writes, so any other entry is a conflict.
      if (stored.filter(({ id }) => ids.has(id)).length < ids.size + decoded.damaged.length) return false;
    } else {
      const { head } = this.board;
      if (decoded.readable.some(({ change }) => change.effect.type === "post" && change.head <= head))
        return false;
      for (const key of decoded.damaged) this.restored?.damaged.add(key);
      this.board.head = Math.max(head, decoded.head);
      this.storedHead = this.board.head;
      this.#show(decoded.readable);
    }
    this.#noteIndex(entries.filter(isIndexEntry));
    this.revision = revision;
    return true;
  }

  /** Rebuilds the board from the record. Returns the commands of the unsaved writes that it does not have. */
  async #reload(): Promise<Command[]> {
    this.#isReloadDue = true;
    const snapshot = await readSnapshot(this.#record);
    const unsavedIds = new Set(this.unsaved.map(({ id }) => id));
    const storedIds = new Set<string>();
    const { board, damaged, indexed } = await replay(this.#context.conf, snapshot, {
      usesIndex: !this.#isIndexWrong,
      // No write is sent to the store before the record has been read.
      reportsAfter: unsavedIds.size > 0 && this.restored ? this.storedHead : Number.POSITIVE_INFINITY,
      onRestored: (nextBoard, { id }) => {
        if (unsavedIds.has(id)) storedIds.add(id);
        this.#nextBoard = nextBoard;
        this.#onResize();
      },
    }).finally(() => {
      this.#nextBoard = undefined;
    });
    if (snapshot.revision > 0 && (await this.#record.wasReplaced()))
      throw new Error("another replica replaced the record while it was being read");
    this.#isReloadDue = false;
    this.#isIndexWrong = false;
    this.#indexWriter = new IndexWriter(this.#context, this.encoder.nextId, indexed, snapshot.bytes);
    if (this.revision === 0 && board.posts.index.firstOrdinal <= this.#loadedHead) this.backfills++;
    this.#noteStored(this.#unsaved.takeStored(storedIds));
    const displaced = this.#unsaved.take();
    const storedDeletions = snapshot.deletion?.count ?? 0;
    if (this.restored && storedDeletions > this.#storedDeletions) this.deletions++;
    this.#storedDeletions = storedDeletions;
    // Ordinals must not start again when the record has expired or been wiped.
    const head = Math.max(board.head || this.storedHead, snapshot.usedOrdinalMax);
    if (head === this.storedHead) this.#watchBuffer.noteDisplaced(displaced);
    else this.#watchBuffer.invalidateAfter(Math.min(head, this.storedHead));
    board.head = head;
    // A stalled watch may still refer to the old board, and must not keep its posts in memory.
    this.shedOutlines();
    this.board = board;
    this.isWhole = true;
    this.revision = snapshot.revision;
    this.storedHead = head;
    this.#loadedHead = head;
    const { posts, evicted } = board.posts.view.counts;
    this.restored = { posts: posts + evicted, registrations: board.roster.size, damaged };
    this.#onResize();
    this.#watchBuffer.announce(head);
    this.#watchBuffer.paneWaits.tellAll();
    return [...new Set(displaced.map(({ command }) => command))];
  }

  #show(written: readonly (Pick<Write, "change" | "entry"> & Partial<Write>)[]): void {
    const { paneWaits } = this.#watchBuffer;
    for (const { command, change, entry, omitted } of written) {
      const { effect } = change;
      this.board.apply(change, omitted);
      this.#watchBuffer.noteShown(change.head, command);
      if (effect.type === "post") this.#indexWriter?.notePost();
      if (!paneWaits.isEmpty) paneWaits.tell(concernsOfEffect(this.board, effect));
      if (effect.type === "post" || effect.type === "event" || isDeletion(effect))
        this.postBytes += entryBytes({ entry });
    }
    if (written.length > 0) this.#onResize();
    this.#watchBuffer.announce(this.board.head);
  }
}
