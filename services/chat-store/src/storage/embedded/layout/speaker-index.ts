import pLimit, { type LimitFunction } from "p-limit";
import type { RoomState } from "../../../rules/room-state.js";
import { unlessDamaged } from "../../damage.js";
import { decodeLeaf, encodeLeaf, merged, NOBODY, speakerOf, type Tally, tallyOf } from "./speakers.js";
import { type NewEntry, seal, sortable, type Table, unseal } from "./table.js";

export const LEAF_SEQS = 128;
export const FANOUT = 16;
export const TOP_LEVEL = 4;
/** The leaf that is not full yet. It sorts beside the newest rows, so a checkpoint rewrites no further page. */
const TAIL_KEY = "s";
/** A room within both has no entry yet, since its rows are read as cheaply. */
const TINY_SEQS_MAX = 8;
const TINY_BYTES_MAX = 4096;

export const seqsAt = (level: number): number => LEAF_SEQS * FANOUT ** level;
const keyOf = (level: number, index: number): string => `v${level}${sortable(index)}`;

/** The room whose speakers are indexed. */
export interface Indexed {
  readonly name: string;
  readonly state: RoomState;
  /** From the rows, for both seqs and those between. */
  speakersOf(firstSeq: number, lastSeq: number): Promise<number[]>;
}

/**
 * Who spoke where, for badges. A leaf has the speaker of each of 128 seqs, and a node above has the tally of its
 * 16 children. Both are under "v<level><index>" once their span is full. All of it can be made again from the
 * rows, and is when an entry is absent or damaged. That is how rooms of format 1 come by it.
 */
export class SpeakerIndex {
  readonly #room: Indexed;
  readonly #table: Table;
  /** The head as of the last checkpoint. */
  #savedSeq: number;
  #addedSeq = 0;
  #tail: { readonly index: number; readonly speakers: readonly number[] } | undefined;
  /** Entries that reads had to make, which the next checkpoint stores. */
  #made: Map<string, Buffer> | undefined;
  /**
   * The entries that held the speakers of messages erased since the last checkpoint, each with the count of
   * `#erasures` at the latest of those. Reads pass over what the table has for them, and the checkpoint removes it.
   */
  #stale: Map<string, number> | undefined;
  #erasures = 0;
  #turns: LimitFunction | undefined;

  constructor(room: Indexed, table: Table) {
    this.#room = room;
    this.#table = table;
    this.#savedSeq = room.state.headSeq;
  }

  /** Notes rows that the table lacks. Their speakers are read only when they are needed. */
  add(firstSeq: number, lastSeq: number): void {
    if (firstSeq <= this.#savedSeq) this.#savedSeq = firstSeq - 1;
    this.#addedSeq = lastSeq;
  }

  erase(seqs: readonly number[]): void {
    this.#stale ??= new Map();
    this.#stale.set(TAIL_KEY, ++this.#erasures);
    this.#tail = undefined;
    for (let level = 0; level <= TOP_LEVEL; level++) {
      const size = seqsAt(level);
      for (const index of new Set(seqs.map((seq) => Math.floor((seq - 1) / size)))) {
        this.#stale.set(keyOf(level, index), this.#erasures);
        this.#made?.delete(keyOf(level, index));
      }
    }
  }

  /** Searches that cover many seqs take turns, so that an entry which all of them lack is made only once. */
  inTurn<Result>(seqs: number, search: () => Promise<Result>): Promise<Result> {
    if (seqs < seqsAt(1)) return search();
    this.#turns ??= pLimit(1);
    return this.#turns(search);
  }

  /** How many messages past `afterSeq` are from others, deleted or not. Undefined unless the tail in memory has them all. */
  countInTail(member: string, afterSeq: number): number | undefined {
    const { headSeq, firstSeq } = this.#room.state;
    if (!this.#tail) return undefined;
    const { index, speakers } = this.#tail;
    const from = Math.max(afterSeq, firstSeq - 1) - index * LEAF_SEQS;
    if (from < 0 || index * LEAF_SEQS + speakers.length !== headSeq) return undefined;
    const own = speakerOf(Buffer.from(member));
    let count = 0;
    for (let at = from; at < speakers.length; at++)
      if (speakers[at] !== NOBODY && speakers[at] !== own) count++;
    return count;
  }

  /** The speakers of a leaf, up to `headSeq` at least. */
  async leaf(index: number, headSeq: number, stored?: Buffer): Promise<readonly number[]> {
    const firstSeq = index * LEAF_SEQS + 1;
    const count = Math.min(LEAF_SEQS, headSeq - firstSeq + 1);
    const { erasures } = this.#room.state;
    let known: readonly number[] = decodeLeaf(firstSeq, stored);
    if (!stored && this.#tail?.index === index) known = this.#tail.speakers;
    else if (!stored && firstSeq <= this.#savedSeq && this.#mayKeep(firstSeq, erasures))
      known = decodeLeaf(firstSeq, (await this.#scan(TAIL_KEY, `${TAIL_KEY}\0`)).get(TAIL_KEY));
    if (stored) return known;
    const speakers =
      known.length >= count
        ? known
        : known.concat(await this.#room.speakersOf(firstSeq + known.length, firstSeq + count - 1));
    if (!this.#mayKeep(firstSeq, erasures)) return speakers;
    if (speakers.length < LEAF_SEQS) this.#tail = { index, speakers };
    else this.#keep(keyOf(0, index), encodeLeaf(firstSeq, speakers));
    return speakers;
  }

  /** The entries of one level from one index to another, by index, as far as there are any. */
  async nodes(level: number, first: number, last: number): Promise<(index: number) => Buffer | undefined> {
    const made = this.#made;
    const anySaved = (first + 1) * seqsAt(level) <= this.#savedSeq;
    const stored = anySaved ? await this.#scan(keyOf(level, first), keyOf(level, last + 1)) : undefined;
    return (index) => stored?.get(keyOf(level, index)) ?? made?.get(keyOf(level, index));
  }

  /** Makes a full span's tally, if its children all have entries. */
  async makeTally(level: number, index: number): Promise<void> {
    const { erasures } = this.#room.state;
    const first = index * FANOUT;
    const childAt = await this.nodes(level - 1, first, first + FANOUT - 1);
    const tallies: Tally[] = [];
    for (let child = first; child < first + FANOUT; child++) {
      const entry = childAt(child);
      if (!entry) return;
      tallies.push(level > 1 ? decodeTally(entry) : tallyOf(decodeLeaf(child * LEAF_SEQS + 1, entry)));
    }
    if (this.#mayKeep(index * seqsAt(level) + 1, erasures))
      this.#keep(keyOf(level, index), Buffer.from(JSON.stringify(merged(tallies))));
  }

  /** Gives a full span the tally of one whose messages are all erased, which takes no entries below it. */
  keepAsErased(level: number, index: number): void {
    if (index * seqsAt(level) >= this.#room.state.firstSeq - 1)
      this.#keep(keyOf(level, index), Buffer.from("[]"));
  }

  /** Adds what is new to `entries`. Call the result once the table has them, to drop them from memory. */
  async checkpoint(entries: NewEntry[]): Promise<() => void> {
    const { headSeq, firstSeq } = this.#room.state;
    const erasures = this.#erasures;
    const tail = await this.#extend(headSeq).catch(unlessDamaged);
    const stale = [...(this.#stale ?? [])];
    const made = [...(this.#made ?? [])];
    for (const [key] of stale) entries.push({ key, removed: true });
    for (const [key, value] of made) entries.push({ key, value: seal(key, value) });
    if (tail && erasures === this.#erasures) entries.push({ key: TAIL_KEY, value: seal(TAIL_KEY, tail) });
    if (firstSeq > 1)
      for (const key of await this.#keysOfTrimmed(firstSeq, headSeq)) entries.push({ key, removed: true });
    return () => {
      this.#savedSeq = headSeq;
      for (const [key, count] of stale) if (this.#stale?.get(key) === count) this.#stale.delete(key);
      if (this.#stale?.size === 0) this.#stale = undefined;
      for (const [key, value] of made) if (this.#made?.get(key) === value) this.#made.delete(key);
      if (this.#made?.size === 0) this.#made = undefined;
    };
  }

  /** Makes the entries for the seqs since the last checkpoint, and gives the tail's if it has changed. */
  async #extend(headSeq: number): Promise<Buffer | undefined> {
    const isTiny = headSeq <= TINY_SEQS_MAX && this.#room.state.bodyBytes <= TINY_BYTES_MAX;
    if (isTiny || this.#addedSeq <= this.#savedSeq) return undefined;
    const afterSeq = Math.max(this.#savedSeq, this.#room.state.firstSeq - 1);
    for (let index = Math.floor(afterSeq / LEAF_SEQS); index * LEAF_SEQS < headSeq; index++) {
      const endSeq = (index + 1) * LEAF_SEQS;
      const speakers = await this.leaf(index, headSeq, this.#made?.get(keyOf(0, index)));
      if (endSeq > headSeq) return encodeLeaf(endSeq - LEAF_SEQS + 1, speakers);
      for (let level = 1; level <= TOP_LEVEL && endSeq % seqsAt(level) === 0; level++)
        await this.makeTally(level, endSeq / seqsAt(level) - 1);
    }
    return undefined;
  }

  /** The entries that may hold the speaker of a trimmed message. */
  async #keysOfTrimmed(firstSeq: number, headSeq: number): Promise<Set<string>> {
    const tailIsWhole = headSeq - (headSeq % LEAF_SEQS) >= firstSeq - 1;
    const keys = new Set(tailIsWhole && headSeq % LEAF_SEQS > 0 ? [] : [TAIL_KEY]);
    for (let level = 0; level <= TOP_LEVEL; level++) {
      const [from, to] = [keyOf(level, 0), keyOf(level, Math.ceil((firstSeq - 1) / seqsAt(level)))];
      for (const { key } of (await this.#table.scan(from, to, Infinity).catch(unlessDamaged)) ?? [])
        keys.add(key);
      for (const key of this.#made?.keys() ?? []) if (key >= from && key < to) keys.add(key);
    }
    return keys;
  }

  /** Whether what was read about a span is sure to be free of erased and trimmed speakers. */
  #mayKeep(spanFirstSeq: number, erasuresBefore: number): boolean {
    const { erasures, firstSeq } = this.#room.state;
    return erasures === erasuresBefore && spanFirstSeq >= firstSeq;
  }

  #keep(key: string, value: Buffer): void {
    this.#made ??= new Map();
    this.#made.set(key, value);
  }

  async #scan(from: string, to: string): Promise<Map<string, Buffer>> {
    const sound = new Map<string, Buffer>();
    for (const entry of (await this.#table.scan(from, to, Infinity).catch(unlessDamaged)) ?? []) {
      if (this.#stale?.has(entry.key)) continue;
      try {
        sound.set(entry.key, unseal(this.#room.name, entry));
      } catch (error) {
        unlessDamaged(error);
      }
    }
    return sound;
  }
}

export function decodeTally(entry: Buffer): Tally {
  return JSON.parse(entry.toString());
}
