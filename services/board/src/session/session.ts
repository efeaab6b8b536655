import { limitReached, Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import type { Board, Change } from "../model/board.js";
import type { Command, Decision } from "../model/plan.js";
import type { Post } from "../model/post.js";
import type { SessionRecord } from "../record/record.js";
import type { Outcome } from "./command-queue.js";
import type { Context } from "./context.js";
import { RecordMirror, type RestoreCounts } from "./record-mirror.js";
import { decodeAll } from "./restore.js";
import { WatchBuffer } from "./watch-buffer.js";
import { Writer, type WriterState } from "./writer.js";

export interface Receipt extends Decision {
  readonly durable: boolean;
}

type Tally = "duplicates" | "dropped" | "writeErrors" | "undecodable";

/** One session in memory. It reads its record on first use. */
export class Session {
  readonly #context: Context;
  readonly #record: SessionRecord;
  readonly #mirror: RecordMirror;
  readonly #writer: Writer;
  readonly name: string;
  readonly watchBuffer: WatchBuffer;
  readonly tallies: Record<Tally, number> = { duplicates: 0, dropped: 0, writeErrors: 0, undecodable: 0 };

  constructor(context: Context, name: string, report: (state: WriterState) => void) {
    this.#context = context;
    this.name = name;
    this.#record = context.store.record(name);
    this.watchBuffer = new WatchBuffer(context.conf.watch_buffer_events, (count) =>
      this.count("dropped", count),
    );
    this.#mirror = new RecordMirror(context, this.#record, this.watchBuffer);
    this.#writer = new Writer(context, this.#mirror, this.#record, report);
  }

  /** Replaced whenever the record is read whole, so it must not be kept across an await. */
  get board(): Board {
    return this.#mirror.board;
  }

  get restored(): RestoreCounts | undefined {
    return this.#mirror.restored;
  }

  /** The record has been read at least once. Until then the board holds only live-only writes. */
  get recordRead(): boolean {
    return this.#mirror.restored !== undefined;
  }

  /** The record has not been read and nothing has been written live-only, so an empty board would mislead. */
  get nothingKnown(): boolean {
    return !this.recordRead && this.saved;
  }

  /** The record has entries, or once had. */
  get exists(): boolean {
    return this.#mirror.revision > 0;
  }

  get durableOrdinal(): number {
    return this.#context.store.durable ? this.#mirror.storedHead : 0;
  }

  /** Why the session is live-only, if it is. */
  get problem(): string | undefined {
    return this.#writer.problem;
  }

  /** Nothing that has been answered waits for the store. */
  get saved(): boolean {
    return this.#writer.saved;
  }

  get durable(): boolean {
    return this.#context.store.durable && this.saved && !this.problem;
  }

  count(tally: Tally, by = 1): void {
    this.tallies[tally] += by;
    this.#context.metrics[tally].inc(by);
  }

  /** Takes the commands in order. Throws LIMIT_REACHED past unsaved_bytes_max, or if the store has no room. */
  async write(commands: readonly Command[]): Promise<Receipt[]> {
    const limit = this.#context.conf.unsaved_bytes_max;
    const isFull = (): boolean => this.problem !== undefined && this.#context.unsavedBytes >= limit;
    if (isFull()) await this.sync();
    if (isFull()) throw limitReached("unsaved_bytes_max", limit, "too many writes wait for the store");
    const outcomes = await Promise.all(commands.map((command) => this.#writer.submit(command)));
    return outcomes.map((outcome) => this.#receiptOf(outcome));
  }

  /** Brings the board up to date with other replicas and stores what is unsaved, if the record allows. */
  async sync(): Promise<void> {
    await this.#writer.sync();
    this.expireRoster();
  }

  /** A pane that has been silent for retention_seconds leaves the roster, as its entry leaves the record. */
  expireRoster(): void {
    const { roster, head } = this.board;
    const { edition } = roster;
    roster.removeSilentSince(Date.now() - this.#context.conf.retention_seconds * 1000);
    if (roster.edition !== edition) this.watchBuffer.announce(head);
  }

  /** The posts after an ordinal, in order: first those that the record still has, then the unsaved ones. */
  async *postsAfter(ordinal: number): AsyncGenerator<readonly Post[]> {
    if (!this.#context.store.durable) return yield between(this.board.view.posts(), ordinal);
    const { storedHead, unsaved } = this.#mirror;
    const waiting = postsIn(unsaved);
    try {
      for await (const entries of ordinal < storedHead ? this.#record.postsAfter(ordinal) : []) {
        yield between(postsIn(decodeAll(entries).readable), ordinal, storedHead);
      }
    } catch (error) {
      throw storeUnavailable(messageOf(error));
    }
    yield between(waiting, Math.max(ordinal, storedHead));
  }

  #receiptOf({ decision: { verdict, post, changes }, stored }: Outcome): Receipt {
    const { store, metrics } = this.#context;
    if (verdict === "duplicate") this.count("duplicates");
    if (verdict === "accepted" && post) metrics.posts.inc();
    if (!stored && (verdict === "accepted" || verdict === "duplicate")) this.count("writeErrors");
    return { verdict, post, changes, durable: stored && store.durable };
  }
}

export function storeUnavailable(problem: string | undefined): Refusal {
  return new Refusal("STORE_UNAVAILABLE", `the record cannot be read: ${problem}`);
}

function postsIn(written: readonly { change: Change }[]): Post[] {
  return written.flatMap(({ change: { effect } }) => (effect.type === "post" ? effect.post : []));
}

function between(posts: readonly Post[], after: number, through = Number.POSITIVE_INFINITY): Post[] {
  return posts.filter(({ ordinal }) => ordinal > after && ordinal <= through);
}
