import { randomBytes } from "node:crypto";
import { Board, type Change } from "../model/board.js";
import type { Command } from "../model/plan.js";
import type { Post } from "../model/post.js";
import { encode } from "../record/codec.js";
import type { Entry, SessionRecord, Slice } from "../record/record.js";
import { batchQuota, entryBytes } from "./batch.js";
import type { Context } from "./context.js";
import { type Decoded, decodeAll, replay } from "./restore.js";
import type { WatchBuffer } from "./watch-buffer.js";

/** A change, ready to be stored. */
export interface Write {
  readonly id: string;
  readonly command: Command;
  readonly change: Change;
  readonly entry: Entry;
}

/**
 * Keeps a board in step with its record. The board is always the record up to `revision`, followed by
 * the writes that are unsaved. Its methods that do I/O must be called one at a time.
 */
export class RecordMirror {
  readonly #context: Context;
  readonly #record: SessionRecord;
  readonly #watchBuffer: WatchBuffer;
  readonly #writer = randomBytes(6).toString("base64url");
  readonly #omitted = new WeakSet<Post>();
  #writeCount = 0;
  #unsaved: Write[] = [];
  board: Board;
  revision = 0;
  /** The newest ordinal that the record is known to have. */
  storedHead = 0;
  /** The size in the record of all posts that have been shown, whichever replica wrote them. */
  postBytes = 0;
  /** What the record held when it was last read whole. Undefined until it has been. */
  restored: { posts: number; registrations: number; skipped: number } | undefined;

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

  /** A post too large for the store is written as an omission, so that it cannot block those after it. */
  prepare(command: Command, change: Change): Write {
    const id = `${this.#writer}.${++this.#writeCount}`;
    let entry = encode(change, id);
    if (change.effect.type === "post" && entry.value.length > this.#context.store.valueBytesMax) {
      this.#omitted.add(change.effect.post);
      entry = encode({ ...change, effect: { type: "omission" } }, id);
    }
    return { id, command, change, entry };
  }

  /** Stores writes and then shows them. Gives how many went in before a rival's did. */
  async commit(writes: readonly Write[]): Promise<number> {
    const count = await this.#append(writes);
    this.#show(writes.slice(0, count));
    return count;
  }

  /** Shows writes that the store may or may not have taken, and keeps them for when it is back. */
  keep(writes: readonly Write[]): void {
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
      this.#release(count);
      if (count < writes.length) return false;
    }
    return true;
  }

  /** Reads what others have written. Gives the unsaved commands that lost their places, to be decided again. */
  async catchUp(): Promise<Command[]> {
    const slice = this.restored && (await this.#record.since(this.revision));
    return slice && this.#follow(slice) ? [] : this.#reload();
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

  /** False if the slice does not continue the board as it stands. */
  #follow({ entries, revision }: Slice): boolean {
    if (entries.length === 0) return revision === this.revision;
    const decoded = decodeAll(entries);
    if (this.#unsaved.length > 0) {
      if (this.#releaseLanded(decoded) < entries.length) return false;
    } else {
      const { head } = this.board;
      if (decoded.sound.some(({ change }) => change.effect.type === "post" && change.head <= head))
        return false;
      if (this.restored) this.restored.skipped += decoded.skipped;
      this.board.head = Math.max(head, decoded.head);
      this.storedHead = this.board.head;
      this.#show(decoded.sound);
    }
    this.revision = revision;
    return true;
  }

  async #reload(): Promise<Command[]> {
    const { conf } = this.#context;
    const { entries, revision, usedOrdinalMax } = await this.#record.restore(conf.max_posts);
    const decoded = decodeAll(entries);
    this.#releaseLanded(decoded);
    const displaced = new Set(this.#release(this.#unsaved.length).map(({ command }) => command));
    const head = Math.max(decoded.head, usedOrdinalMax, entries.length === 0 ? this.storedHead : 0);
    this.#watchBuffer.reset(head === this.storedHead ? undefined : Math.min(head, this.storedHead));
    this.board = replay(
      conf,
      decoded.sound.map(({ change }) => change),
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

  /** Lets go of the unsaved writes that the record turns out to have. Gives how many it was seen to have. */
  #releaseLanded({ sound }: Decoded): number {
    const ids = new Set(sound.map(({ change }) => change.id));
    const landed = this.#release(this.#unsaved.findLastIndex(({ id }) => ids.has(id)) + 1);
    this.storedHead = landed.at(-1)?.change.head ?? this.storedHead;
    return landed.filter(({ id }) => ids.has(id)).length;
  }

  #release(count: number): Write[] {
    const released = this.#unsaved.splice(0, count);
    for (const write of released) this.#context.unsavedBytes -= entryBytes(write);
    return released;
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
