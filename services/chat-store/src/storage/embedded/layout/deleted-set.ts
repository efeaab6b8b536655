import { setImmediate as nextTurn } from "node:timers/promises";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { type NewEntry, seal, sortable, type Table, unseal } from "./table.js";

const BITMAP_SEQS = 2048;
const SEQS_PER_TURN = 16 * BITMAP_SEQS;
const BITS_SET = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll("0", "").length);
const NONE_DELETED = new Uint8Array(BITMAP_SEQS / 8);

/** Bitmaps by their index. A bitmap is replaced and never changed, so a reader can hold one while it waits. */
type Bitmaps = Map<number, Uint8Array>;

/** Counts for the bitmaps from the index `first` on, so that they are read once and not for each count. */
interface Tally {
  readonly first: number;
  /** For each of those bitmaps, the seqs that were deleted in it or later when the tally began. */
  readonly fromEach: Promise<number[]>;
  /** By bitmap, the seqs deleted since. */
  readonly since: Map<number, number>;
}

/** Which of a room's seqs are deleted: bitmaps under "d<first seq>". Those under "x" are of the erased ones. */
export class DeletedSet {
  readonly #room: string;
  readonly #table: Table;
  readonly #letter: string;
  /** The seqs that the table may lack. Like the next two, it is made on first use. */
  #recent: Bitmaps | undefined;
  #tally: Tally | undefined;
  /** Reads of one stored bitmap that are under way. The members of a list's page share them. */
  #reading: Map<number, Promise<Uint8Array>> | undefined;

  constructor(room: string, table: Table, letter = "d") {
    this.#letter = letter;
    this.#room = room;
    this.#table = table;
  }

  /** Takes a seq that is not in the set yet. */
  add(seq: number): void {
    const index = indexOf(seq);
    this.#recent ??= new Map();
    const bitmap = (this.#recent.get(index) ?? NONE_DELETED).slice();
    bitmap[byteOf(seq)] = (bitmap[byteOf(seq)] ?? 0) | bitOf(seq);
    this.#recent.set(index, bitmap);
    this.#tally?.since.set(index, (this.#tally.since.get(index) ?? 0) + 1);
  }

  /** A test for the seqs from `firstSeq` to `lastSeq`. */
  async between(firstSeq: number, lastSeq: number): Promise<(seq: number) => boolean> {
    const bitmaps = await this.#bitmaps(indexOf(firstSeq), indexOf(lastSeq));
    return (seq) => ((bitmaps.get(indexOf(seq))?.[byteOf(seq)] ?? 0) & bitOf(seq)) !== 0;
  }

  /** Up to `limit` seqs that are not in the set, from one seq to another, up or down and both included. */
  async others(fromSeq: number, toSeq: number, limit: number): Promise<number[]> {
    const step = toSeq < fromSeq ? -1 : 1;
    const found: number[] = [];
    for (let seq = fromSeq, span = BITMAP_SEQS; ; span = SEQS_PER_TURN, await nextTurn()) {
      const endSeq = seq + step * Math.min(span, Math.abs(toSeq - seq));
      const has = await this.between(Math.min(seq, endSeq), Math.max(seq, endSeq));
      for (; seq !== endSeq + step; seq += step) if (!has(seq) && found.push(seq) === limit) return found;
      if (endSeq === toSeq) return found;
    }
  }

  /** How many seqs past `afterSeq`, in a room that ends at `headSeq`, were deleted when this was called. */
  async countAfter(afterSeq: number, headSeq: number): Promise<number> {
    const index = indexOf(afterSeq + 1);
    const recent = this.#recent?.get(index) ?? NONE_DELETED;
    const [stored, later] = await Promise.all([
      this.#storedBitmap(index),
      index < indexOf(headSeq) ? this.#countFrom(index + 1, indexOf(headSeq)) : 0,
    ]);
    return countBits(stored, recent, afterSeq + 1) + later;
  }

  /**
   * Adds the changed bitmaps to `entries`. Call `settle` once the table has them, to drop them from memory.
   * A damaged bitmap stays as it is, so that its seqs stay unreadable. Their tombstones still record the deletes.
   */
  async checkpoint(entries: NewEntry[]): Promise<{ damage: Refusal | undefined; settle(): void }> {
    const saved = [...(this.#recent ?? [])];
    let damage: Refusal | undefined;
    for (const [index, recent] of saved) {
      const key = keyOf(this.#letter, index);
      try {
        entries.push({ key, value: seal(key, Buffer.from(union(await this.#storedBitmap(index), recent))) });
      } catch (error) {
        if (!isRefusal(error, "STORE_CORRUPT")) throw error;
        damage = error;
      }
    }
    const settle = (): void => {
      for (const [index, bitmap] of saved)
        if (this.#recent?.get(index) === bitmap) this.#recent.delete(index);
      this.#reading = undefined;
      if (saved.length > 0) this.#tally = undefined;
    };
    return { damage, settle };
  }

  async #countFrom(index: number, lastIndex: number): Promise<number> {
    // Members read in no particular order, so a tally that began too late starts again from the beginning.
    if (!this.#tally || index < this.#tally.first)
      this.#tally = this.#newTally(this.#tally ? 1 : index, lastIndex);
    const tally = this.#tally;
    let count = 0;
    for (const [at, added] of tally.since) if (at >= index) count += added;
    try {
      return count + ((await tally.fromEach)[index - tally.first] ?? 0);
    } catch (error) {
      if (this.#tally === tally) this.#tally = undefined;
      throw error;
    }
  }

  #newTally(first: number, last: number): Tally {
    const fromEach = this.#bitmaps(first, last).then((bitmaps) => {
      const counts: number[] = [];
      for (let index = last; index >= first; index--) {
        const bitmap = bitmaps.get(index);
        counts.push((counts.at(-1) ?? 0) + (bitmap ? countBits(bitmap, NONE_DELETED, 0) : 0));
      }
      return counts.reverse();
    });
    return { first, fromEach, since: new Map() };
  }

  /** The bitmaps from one index to another as they are at this call, the recent seqs included. */
  async #bitmaps(first: number, last: number): Promise<Bitmaps> {
    const recent = [...(this.#recent ?? [])].filter(([index]) => index >= first && index <= last);
    const bitmaps = await this.#stored(first, last);
    for (const [index, bitmap] of recent)
      bitmaps.set(index, union(bitmaps.get(index) ?? NONE_DELETED, bitmap));
    return bitmaps;
  }

  #storedBitmap(index: number): Promise<Uint8Array> {
    this.#reading ??= new Map();
    const reading = this.#reading;
    const read =
      reading.get(index) ??
      this.#stored(index, index)
        .then((bitmaps) => bitmaps.get(index) ?? NONE_DELETED)
        .finally(() => reading.delete(index));
    reading.set(index, read);
    return read;
  }

  async #stored(first: number, last: number): Promise<Bitmaps> {
    const entries = await this.#table.scan(
      keyOf(this.#letter, first),
      `${keyOf(this.#letter, last)}\0`,
      Infinity,
    );
    return new Map(
      entries.map((entry) => [indexOf(Number.parseInt(entry.key.slice(2), 36)), unseal(this.#room, entry)]),
    );
  }
}

const indexOf = (seq: number): number => Math.floor(seq / BITMAP_SEQS);
const byteOf = (seq: number): number => (seq % BITMAP_SEQS) >> 3;
const bitOf = (seq: number): number => 1 << (seq % 8);
const keyOf = (letter: string, index: number): string => `${letter}${sortable(index * BITMAP_SEQS)}`;

function union(a: Uint8Array, b: Uint8Array): Uint8Array {
  const both = b.slice();
  for (let at = 0; at < both.length; at++) both[at] = (a[at] ?? 0) | (b[at] ?? 0);
  return both;
}

/** The bits that either bitmap has set, from that of `fromSeq` on. */
function countBits(a: Uint8Array, b: Uint8Array, fromSeq: number): number {
  let count = 0;
  for (let at = byteOf(fromSeq), mask = -bitOf(fromSeq); at < a.length; at++, mask = -1) {
    count += BITS_SET[((a[at] ?? 0) | (b[at] ?? 0)) & mask] ?? 0;
  }
  return count;
}
