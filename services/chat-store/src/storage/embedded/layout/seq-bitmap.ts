import { setImmediate as nextTurn } from "node:timers/promises";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { type NewEntry, numberAt, seal, sortable, type Table, unseal } from "./table.js";

const BITMAP_SEQS = 2048;
const BITMAPS_PER_TURN = 64;
const BITS_SET = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll("0", "").length);
const EMPTY = new Uint8Array(BITMAP_SEQS / 8);

export type SeqTest = (seq: number) => boolean;

/** Bitmaps by their index. A bitmap is replaced and never changed, so a reader can hold one while it waits. */
type Bitmaps = Map<number, Uint8Array>;

/** Counts for the bitmaps from the index `first` on, so that they are read once and not for each count. */
interface Tally {
  readonly first: number;
  /** For each of those bitmaps, the seqs that were in it or later when the tally began. */
  readonly fromEach: Promise<number[]>;
  /** By bitmap, the seqs added since. */
  readonly since: Map<number, number>;
}

/** A set of a room's seqs that only grows, as bitmaps under "<letter><first seq>". */
export class SeqBitmap {
  readonly #room: string;
  readonly #table: Table;
  readonly #letter: string;
  /** The seqs that the table may lack. Like the next two, it is made on first use. */
  #recent: Bitmaps | undefined;
  #tally: Tally | undefined;
  /** Reads of one stored bitmap that are under way. The members of a list's page share them. */
  #reading: Map<number, Promise<Uint8Array>> | undefined;

  constructor(room: string, table: Table, letter: string) {
    this.#letter = letter;
    this.#room = room;
    this.#table = table;
  }

  /** Takes a seq that is not in the set yet. */
  add(seq: number): void {
    const index = indexOf(seq);
    this.#recent ??= new Map();
    const bitmap = (this.#recent.get(index) ?? EMPTY).slice();
    bitmap[byteOf(seq)] = (bitmap[byteOf(seq)] ?? 0) | bitOf(seq);
    this.#recent.set(index, bitmap);
    this.#tally?.since.set(index, (this.#tally.since.get(index) ?? 0) + 1);
  }

  /** A test for the seqs from `firstSeq` to `lastSeq`. */
  async between(firstSeq: number, lastSeq: number): Promise<SeqTest> {
    return testOf(await this.#bitmaps(indexOf(firstSeq), indexOf(lastSeq)));
  }

  /** A test for these seqs, however far apart they are. */
  async among(seqs: readonly number[]): Promise<SeqTest> {
    const indexes = [...new Set(seqs.map(indexOf))];
    const found = await Promise.all(indexes.map((index) => this.#bitmaps(index, index)));
    return testOf(new Map(found.flatMap((bitmaps) => [...bitmaps])));
  }

  /** Up to `limit` seqs that are in none of the sets, from one seq to another, up or down and both included. */
  static async outside(
    sets: readonly SeqBitmap[],
    fromSeq: number,
    toSeq: number,
    limit: number,
  ): Promise<number[]> {
    const step = toSeq < fromSeq ? -1 : 1;
    const found: number[] = [];
    for (let seq = fromSeq, read = 1; (toSeq - seq) * step >= 0; read++) {
      const index = indexOf(seq);
      let bitmap: Uint8Array = EMPTY;
      for (const set of sets) bitmap = union(bitmap, (await set.#bitmaps(index, index)).get(index) ?? EMPTY);
      for (; indexOf(seq) === index && (toSeq - seq) * step >= 0; seq += step) {
        const byte = bitmap[byteOf(seq)] ?? 0;
        if (byte === 0xff) seq += (step > 0 ? 7 : 0) - (seq % 8);
        else if ((byte & bitOf(seq)) === 0 && found.push(seq) === limit) return found;
      }
      if (read % BITMAPS_PER_TURN === 0) await nextTurn();
    }
    return found;
  }

  /** How many seqs past `afterSeq`, in a room that ends at `headSeq`, were in the set when this was called. */
  async countAfter(afterSeq: number, headSeq: number): Promise<number> {
    const index = indexOf(afterSeq + 1);
    const recent = this.#recent?.get(index) ?? EMPTY;
    const [stored, later] = await Promise.all([
      this.#storedBitmap(index),
      index < indexOf(headSeq) ? this.#countFrom(index + 1, indexOf(headSeq)) : 0,
    ]);
    return countBits(stored, recent, afterSeq + 1) + later;
  }

  /**
   * Adds the changed bitmaps to `entries`. Call `settle` once the table has them, to drop them from memory.
   * A damaged bitmap stays as it is, so that its seqs stay unreadable.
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
      if (this.#recent?.size === 0) this.#recent = undefined;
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
        counts.push((counts.at(-1) ?? 0) + (bitmap ? countBits(bitmap, EMPTY, 0) : 0));
      }
      return counts.reverse();
    });
    return { first, fromEach, since: new Map() };
  }

  /** The bitmaps from one index to another as they are at this call, the recent seqs included. */
  async #bitmaps(first: number, last: number): Promise<Bitmaps> {
    const indexes = first === last ? [first] : [...(this.#recent?.keys() ?? [])];
    const recent = indexes.map((index) => [index, this.#recent?.get(index)] as const);
    const bitmaps = await this.#stored(first, last);
    for (const [index, bitmap] of recent)
      if (bitmap && index >= first && index <= last)
        bitmaps.set(index, union(bitmaps.get(index) ?? EMPTY, bitmap));
    return bitmaps;
  }

  #storedBitmap(index: number): Promise<Uint8Array> {
    this.#reading ??= new Map();
    const reading = this.#reading;
    const read =
      reading.get(index) ??
      this.#stored(index, index)
        .then((bitmaps) => bitmaps.get(index) ?? EMPTY)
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
    return new Map(entries.map((entry) => [indexOf(numberAt(entry.key, 1)), unseal(this.#room, entry)]));
  }
}

const indexOf = (seq: number): number => Math.floor(seq / BITMAP_SEQS);
const byteOf = (seq: number): number => (seq % BITMAP_SEQS) >> 3;
const bitOf = (seq: number): number => 1 << (seq % 8);
const keyOf = (letter: string, index: number): string => `${letter}${sortable(index * BITMAP_SEQS)}`;

/** The key of the bitmap that holds a seq. */
export const bitmapKey = (letter: string, seq: number): string => keyOf(letter, indexOf(seq));

function testOf(bitmaps: Bitmaps): SeqTest {
  return (seq) => ((bitmaps.get(indexOf(seq))?.[byteOf(seq)] ?? 0) & bitOf(seq)) !== 0;
}

function union(a: Uint8Array, b: Uint8Array): Uint8Array {
  if (a === EMPTY) return b;
  if (b === EMPTY) return a;
  const both = new Uint8Array(EMPTY.length);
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
