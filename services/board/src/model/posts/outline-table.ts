import { contentBytes, mintedItsThread, type Post } from "../post.js";
import { HashChains, hashOf, NO_HASH } from "./hash-chains.js";
import { ROW_BYTES, stringBytes } from "./heap-bytes.js";
import { placeAfter } from "./ordinal-lists.js";
import type { Outline } from "./outline.js";

const [ROOT, MINTED, OMITTED] = [1, 2, 4];
/** An idempotency key is kept as two hashes, so a new one passes for a given old one once in 2^64 times. */
const [HASH, SECOND_HASH] = [0x9e3779b1, 0x85ebca6b];
/** Rows share one copy of a name, as long as fewer other names than this come between. */
const SHARED_NAMES_MAX = 1024;
/** Dropped rows are cleared out once they are this share of all, so that each costs little. */
const DROPPED_SHARE = 1 / 8;

const NUMBERS = ["ordinal", "bytes", "v", "flags", "keyHash", "keyCheck", "threadHash", "nameBytes"] as const;
const NAMES = ["threadKey", "paneId"] as const;
type NumberColumn = (typeof NUMBERS)[number];
type NameColumn = (typeof NAMES)[number];

/** Some rows of a table, with each name as its place in `names`. */
export interface PackedRows {
  readonly columns: Record<NumberColumn | NameColumn, number[]>;
  readonly names: string[];
}

/** What a thread needs to know of one of its posts. */
export type ThreadMember = Pick<Post, "ordinal" | "paneId" | "root">;

/**
 * A row for each post in the record, oldest first. It is held in columns, with no object for a post, so that it
 * is small, and can be stored and taken back whole.
 */
export class OutlineTable {
  /** `nameBytes` is the heap of those names of a row that it does not share with an earlier one. */
  readonly #numbers = columnsOf<NumberColumn, number>(NUMBERS, () => []);
  readonly #names = columnsOf<NameColumn, string>(NAMES, () => []);
  readonly #shared = new Map<string, string>();
  #byKey = new HashChains(this.#numbers.keyHash);
  #byThread = new HashChains(this.#numbers.threadHash);
  /** The rows before this one are dropped. */
  #start = 0;
  /** The heap that it takes. */
  bytes = 0;
  /** Its rows, without those of omitted posts. */
  recorded = 0;

  /** The ordinal of the oldest row, or Infinity. */
  get first(): number {
    return this.#numbers.ordinal[this.#start] ?? Number.POSITIVE_INFINITY;
  }

  /** The ordinal of the row that has `count` newer ones, or 0. */
  ordinalBefore(count: number): number {
    const row = this.#numbers.ordinal.length - 1 - count;
    return row < this.#start ? 0 : this.#number("ordinal", row);
  }

  /** The ordinal of the `count`th row past the ordinal `after`, if there are so many. */
  ordinalAfter(after: number, count: number): number | undefined {
    return this.#numbers.ordinal[this.#rowAfter(after) + count - 1];
  }

  /** A new object, which holds no post and no key. */
  outline(ordinal: number): Outline | undefined {
    const row = this.#rowAfter(ordinal - 1);
    if (this.#numbers.ordinal[row] !== ordinal) return undefined;
    const flags = this.#number("flags", row);
    return {
      ordinal,
      v: this.#number("v", row),
      minted: (flags & MINTED) !== 0,
      omitted: (flags & OMITTED) !== 0,
      bytes: this.#number("bytes", row),
      threadKey: this.#names.threadKey[row] as string,
      retryKey: undefined,
      idempotencyKey: undefined,
      post: undefined,
      standing: "out",
    };
  }

  /** The ordinal of the newest post with this idempotency key. */
  ordinalWithKey(key: string): number | undefined {
    const row = this.#byKey
      .rowsWith(hashOf(key, HASH))
      .find((row) => row >= this.#start && this.#number("keyCheck", row) === hashOf(key, SECOND_HASH));
    return row === undefined ? undefined : this.#number("ordinal", row);
  }

  /** The posts with this thread id, oldest first. */
  membersOf(threadKey: string): ThreadMember[] {
    const rows = this.#byThread.rowsWith(hashOf(threadKey, HASH)).reverse();
    return rows
      .filter((row) => row >= this.#start && this.#names.threadKey[row] === threadKey)
      .map((row) => ({
        ordinal: this.#number("ordinal", row),
        paneId: this.#names.paneId[row] as string,
        root: (this.#number("flags", row) & ROOT) !== 0,
      }));
  }

  /** Posts must come in order of ordinal. */
  add(post: Post, omitted: boolean): void {
    const { threadId, idempotencyKey: key } = post;
    const numbers = this.#numbers;
    numbers.ordinal.push(post.ordinal);
    numbers.bytes.push(contentBytes(post));
    numbers.v.push(post.v);
    numbers.flags.push(
      (post.root ? ROOT : 0) | (mintedItsThread(post) ? MINTED : 0) | (omitted ? OMITTED : 0),
    );
    numbers.keyHash.push(key ? hashOf(key, HASH) : NO_HASH);
    numbers.keyCheck.push(key ? hashOf(key, SECOND_HASH) : NO_HASH);
    numbers.threadHash.push(threadId ? hashOf(threadId, HASH) : NO_HASH);
    numbers.nameBytes.push(this.#addName("threadKey", threadId) + this.#addName("paneId", post.paneId));
    this.#count(numbers.ordinal.length - 1, 1);
  }

  dropFirst(): void {
    this.#count(this.#start++, -1);
    if (this.#start <= this.#numbers.ordinal.length * DROPPED_SHARE) return;
    for (const column of [...Object.values(this.#numbers), ...Object.values(this.#names)]) {
      column.splice(0, this.#start);
    }
    this.#start = 0;
    this.#shared.clear();
    this.#byKey = new HashChains(this.#numbers.keyHash);
    this.#byThread = new HashChains(this.#numbers.threadHash);
  }

  pack(after: number, through: number): PackedRows {
    const [start, end] = [this.#rowAfter(after), this.#rowAfter(through)];
    const numbers = columnsOf(NUMBERS, (column) => this.#numbers[column].slice(start, end));
    const places = new Map<string, number>();
    numbers.nameBytes.fill(0);
    const placeOf = (name: string, row: number): number => {
      const place = places.get(name);
      if (place !== undefined) return place;
      numbers.nameBytes[row] = (numbers.nameBytes[row] as number) + stringBytes(name);
      return places.set(name, places.size).size - 1;
    };
    const names = columnsOf(NAMES, (column) => this.#names[column].slice(start, end).map(placeOf));
    return { columns: { ...numbers, ...names }, names: [...places.keys()] };
  }

  /** Adds the rows from the ordinal `floor` on. Spans must come in order. */
  unpack({ columns, names }: PackedRows, floor: number): void {
    const [start, end] = [placeAfter(columns.ordinal, floor - 1), this.#numbers.ordinal.length];
    for (const column of NUMBERS) this.#numbers[column].push(...columns[column].slice(start));
    for (const column of NAMES) {
      this.#names[column].push(...columns[column].slice(start).map((place) => names[place] as string));
    }
    for (let row = end; row < this.#numbers.ordinal.length; row++) this.#count(row, 1);
  }

  /** Gives the heap that it has taken. */
  #addName(column: NameColumn, name: string): number {
    const shared = this.#shared.get(name);
    this.#names[column].push(shared ?? name);
    if (shared !== undefined) return 0;
    if (this.#shared.size === SHARED_NAMES_MAX) this.#shared.clear();
    this.#shared.set(name, name);
    return stringBytes(name);
  }

  #count(row: number, sign: 1 | -1): void {
    const { nameBytes, flags } = this.#numbers;
    this.bytes += sign * (ROW_BYTES + (nameBytes[row] as number));
    if (((flags[row] as number) & OMITTED) === 0) this.recorded += sign;
  }

  #rowAfter(ordinal: number): number {
    return Math.max(placeAfter(this.#numbers.ordinal, ordinal), this.#start);
  }

  #number(column: NumberColumn, row: number): number {
    return this.#numbers[column][row] as number;
  }
}

function columnsOf<Name extends string, Value>(
  names: readonly Name[],
  valuesOf: (name: Name) => Value[],
): Record<Name, Value[]> {
  return Object.fromEntries(names.map((name) => [name, valuesOf(name)])) as Record<Name, Value[]>;
}
