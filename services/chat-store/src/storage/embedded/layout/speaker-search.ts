import { setImmediate as nextTurn } from "node:timers/promises";
import type { SeqBitmap } from "./seq-bitmap.js";
import {
  decodeTally,
  FANOUT,
  type Indexed,
  LEAF_SEQS,
  type SpeakerIndex,
  seqsAt,
  TOP_LEVEL,
} from "./speaker-index.js";
import { NOBODY } from "./speakers.js";

/** Making a leaf from its rows costs about as much as reading this many from the index. */
const MADE_LEAF_WORK = 32;
const WORK_PER_TURN = 256;

export interface Wanted {
  readonly afterSeq: number;
  /** This speaker's messages do not count. */
  readonly except: number;
  /** The search ends at this count. With 1 it also finds that message's seq. */
  readonly countMax: number;
}

interface Searched {
  readonly room: Indexed;
  readonly index: SpeakerIndex;
  readonly deleted: SeqBitmap;
  readonly erased: SeqBitmap | undefined;
}

/**
 * Counts the messages that are neither silent nor deleted, from the head down. A tally settles a whole span,
 * unless that is crowded or holds both some that may count and deleted ones that are not erased.
 */
export class SpeakerSearch {
  count = 0;
  /** The seq that was last counted by itself. */
  seq = 0;
  readonly #index: SpeakerIndex;
  readonly #deleted: SeqBitmap | undefined;
  readonly #erased: SeqBitmap | undefined;
  readonly #room: Indexed;
  readonly #erasures: number;
  readonly #wanted: Wanted;
  readonly #afterSeq: number;
  readonly #headSeq: number;
  #work = 0;

  constructor({ room, index, deleted, erased }: Searched, wanted: Wanted) {
    const { state } = room;
    this.#room = room;
    this.#erasures = state.erasures;
    this.#erased = erased;
    this.#index = index;
    this.#deleted = state.deletedCount > 0 ? deleted : undefined;
    this.#wanted = wanted;
    this.#afterSeq = Math.max(wanted.afterSeq, state.firstSeq - 1);
    this.#headSeq = state.headSeq;
  }

  /** How many seqs it covers. */
  get span(): number {
    return this.#headSeq - this.#afterSeq;
  }

  async run(): Promise<this> {
    let level = 0;
    while (level < TOP_LEVEL && seqsAt(level) * FANOUT <= this.#headSeq - this.#afterSeq) level++;
    if (this.#afterSeq < this.#headSeq) await this.#search(level, 0, Infinity);
    this.count = Math.min(this.count, this.#wanted.countMax);
    return this;
  }

  /** Searches the spans of one level from one index to another, as far as they hold wanted seqs. */
  async #search(level: number, fromIndex: number, toIndex: number): Promise<void> {
    const size = seqsAt(level);
    const first = Math.max(fromIndex, Math.floor(this.#afterSeq / size));
    const last = Math.min(toIndex, Math.floor((this.#headSeq - 1) / size));
    const entryAt = await this.#index.nodes(level, first, last);
    for (let index = last; index >= first && this.count < this.#wanted.countMax; index--) {
      const entry = entryAt(index);
      if (level === 0) await this.#countLeaf(index, entry);
      else if (!entry && (await this.#countIn(this.#erased, index * size, (index + 1) * size)) === size)
        this.#index.keepAsErased(level, index);
      else if (!entry || !(await this.#settledBy(entry, index * size, (index + 1) * size))) {
        await this.#search(level - 1, index * FANOUT, (index + 1) * FANOUT - 1);
        if (!entry && (index + 1) * size <= this.#headSeq) await this.#index.makeTally(level, index);
      }
    }
  }

  async #settledBy(entry: Buffer, afterSeq: number, lastSeq: number): Promise<boolean> {
    const { except, countMax } = this.#wanted;
    const tally = decodeTally(entry);
    const others =
      tally === "crowded"
        ? undefined
        : tally.reduce((sum, [speaker, count]) => (speaker === except ? sum : sum + count), 0);
    if (others === 0) return true;
    if (afterSeq < this.#afterSeq || lastSeq > this.#headSeq) return false;
    const [gone, erased] = await Promise.all([
      this.#countIn(this.#deleted, afterSeq, lastSeq),
      this.#countIn(this.#erased, afterSeq, lastSeq),
    ]);
    if (gone === lastSeq - afterSeq) return true;
    if (others === undefined || countMax === 1) return false;
    // A tally omits the erased messages, unless they were erased after it was read.
    const deleted = this.#room.state.erasures === this.#erasures ? gone - erased : gone;
    if (deleted > 0 && this.count + others - deleted < countMax) return false;
    this.count += others - deleted;
    return true;
  }

  async #countIn(set: SeqBitmap | undefined, afterSeq: number, lastSeq: number): Promise<number> {
    if (!set || lastSeq > this.#headSeq) return 0;
    const [fromStart = 0, fromEnd = 0] = await Promise.all(
      [afterSeq, lastSeq].map((seq) => set.countAfter(seq, this.#room.state.headSeq)),
    );
    return fromStart - fromEnd;
  }

  async #countLeaf(index: number, entry: Buffer | undefined): Promise<void> {
    this.#work += entry ? 1 : MADE_LEAF_WORK;
    if (this.#work >= WORK_PER_TURN) this.#work = await nextTurn(0);
    const { except, countMax } = this.#wanted;
    const firstSeq = index * LEAF_SEQS + 1;
    const lastSeq = Math.min(this.#headSeq, firstSeq + LEAF_SEQS - 1);
    const speakers = await this.#index.leaf(index, this.#headSeq, entry);
    if (speakers.every((speaker) => speaker === NOBODY || speaker === except)) return;
    const isDeleted = this.#deleted && (await this.#deleted.between(firstSeq, lastSeq));
    for (let seq = lastSeq; seq >= firstSeq && seq > this.#afterSeq && this.count < countMax; seq--) {
      const speaker = speakers[seq - firstSeq];
      if (speaker === NOBODY || speaker === except || isDeleted?.(seq)) continue;
      this.count++;
      this.seq = seq;
    }
  }
}
