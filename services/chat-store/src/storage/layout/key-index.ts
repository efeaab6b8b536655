import { setImmediate as nextTurn } from "node:timers/promises";
import { compareText } from "@postroom/shared/text";
import { HashedKeys } from "./hashed-keys.js";
import { KeyGaps } from "./key-gaps.js";
import { CLUSTER_KEYS_MIN, findInRun, mergedRuns, newRuns, parseRun } from "./key-runs.js";
import { type KeyedSeq, RecentKeys } from "./recent-keys.js";
import { firstNotBefore } from "./sorted-map.js";
import { type Entry, isFrozen, type NewEntry, seal, type Table, unlessDamaged, unseal } from "./table.js";

/** A checkpoint gives other calls a turn after about this many keys. Reading a run counts as RUN_COST. */
const KEYS_PER_TURN = 4096;
const RUN_COST = 32;
/** Fewer scattered keys than this cost about as much in entries of their own. */
const HASHED_KEYS_MIN = 8;

/**
 * Finds the seq of a scoped idempotency key.
 *
 * Keys that sort next to one another are stored many to an entry, as runs under "K<last key>". A scattered
 * key has an entry of its own, "k<key>". Where each of those would cost a page, they go to HashedKeys instead.
 */
export class KeyIndex {
  readonly #room: string;
  readonly #table: Table;
  readonly #recent: RecentKeys;
  readonly #hashed: HashedKeys | undefined;
  /** No key in the table is greater, hashed or not. */
  #greatestKey: string;
  /** Made on first use, and dropped when the table changes. */
  #gaps: KeyGaps | undefined;

  constructor(room: string, table: Table, greatestKey: string) {
    this.#room = room;
    this.#table = table;
    this.#hashed = isFrozen(table) ? new HashedKeys(room, table) : undefined;
    this.#recent = new RecentKeys(greatestKey);
    this.#greatestKey = greatestKey;
  }

  add(keys: readonly string[], headSeq: number): void {
    let seq = headSeq - keys.length;
    for (const key of keys) {
      seq++;
      if (key !== "") this.#recent.add(key, seq);
    }
  }

  /** False if the key is known to be new, as most new keys are. It reads nothing. */
  mayHold(key: string): boolean {
    if (this.#recent.isPastAll(key)) return false;
    if (this.#mayBeSpeltOut(key) || this.#recent.seqOf(key) !== undefined) return true;
    return this.#hashedFor(key)?.mayHold(key) ?? false;
  }

  async seqOf(key: string): Promise<number | undefined> {
    const hashed = this.#hashedFor(key);
    const seq = this.#recent.seqOf(key) ?? (hashed && (await hashed.seqOf(key)));
    if (seq !== undefined || !this.#mayBeSpeltOut(key)) return seq;
    this.#gaps ??= new KeyGaps();
    const gaps = this.#gaps;
    const [single] = await this.#table.scan(`k${key}`, "l", 1);
    if (single?.key === `k${key}`) return Number(unseal(this.#room, single).toString());
    const run = await this.#runFor(key);
    if (!run) return undefined;
    const found = findInRun(unseal(this.#room, run), key);
    if ("seq" in found) return found.seq;
    const nextSingle = single?.key.slice(1) ?? found.nextKey;
    gaps.add(key, compareText(nextSingle, found.nextKey) < 0 ? nextSingle : found.nextKey);
    return undefined;
  }

  /**
   * Adds the keys that are recent at this call to `entries`. Call `settle` once the table has them, to drop
   * them from memory.
   */
  async checkpoint(entries: NewEntry[]): Promise<{ greatestKey: string; settle(): void }> {
    const { sorted, forget } = this.#recent.snapshot();
    // A run of random keys would span all that come later, and have to be searched for each.
    const startsRandom = this.#hashed && this.#greatestKey === "" && looksRandom(sorted);
    const amongCount = startsRandom ? sorted.length - 1 : countUpTo(sorted, this.#greatestKey);
    const past = sorted.slice(amongCount);
    if (amongCount > 0) await this.#insert(sorted.slice(0, amongCount), entries);
    for (const run of newRuns(past)) entries.push(run);
    const greatestKey = past.at(-1)?.[0] ?? this.#greatestKey;
    return {
      greatestKey,
      settle: () => {
        forget();
        this.tableEdited(greatestKey);
      },
    };
  }

  tableEdited(greatestKey: string): void {
    this.#greatestKey = greatestKey;
    this.#gaps = undefined;
  }

  /** Makes the entries for sorted keys that lie among the table's. */
  async #insert(keys: readonly KeyedSeq[], entries: NewEntry[]): Promise<void> {
    const scattered = this.#hashed && looksRandom(keys) ? [...keys] : [];
    for (let at = scattered.length, work = 0; at < keys.length; ) {
      const first = keys[at]?.[0] ?? "";
      const run =
        keys.length - at < CLUSTER_KEYS_MIN ? undefined : await this.#runFor(first).catch(unlessDamaged);
      const group = keys.slice(at, run ? Math.max(at + 1, countUpTo(keys, run.key.slice(1))) : keys.length);
      const merged =
        run && group.length >= CLUSTER_KEYS_MIN
          ? await this.#merge(run, group).catch(unlessDamaged)
          : undefined;
      if (merged) for (const entry of merged) entries.push(entry);
      else if (this.#hashed) for (const key of group) scattered.push(key);
      else for (const key of group) entries.push(singleEntry(key));
      at += group.length;
      work += group.length + RUN_COST;
      if (work < KEYS_PER_TURN) continue;
      work = 0;
      await nextTurn();
    }
    const hashing = scattered.length < HASHED_KEYS_MIN ? undefined : this.#hashed?.entriesFor(scattered);
    for (const entry of (await hashing?.catch(unlessDamaged)) ?? scattered.map(singleEntry))
      entries.push(entry);
  }

  async #merge(run: Entry, keys: readonly KeyedSeq[]): Promise<NewEntry[] | undefined> {
    // A checkpoint that is run again finds its own keys, and must not make two runs of one name.
    if (keys.at(-1)?.[0] === run.key.slice(1)) return undefined;
    return mergedRuns(parseRun(unseal(this.#room, run)), keys);
  }

  async #runFor(key: string): Promise<Entry | undefined> {
    return (await this.#table.scan(`K${key}`, "L", 1))[0];
  }

  #hashedFor(key: string): HashedKeys | undefined {
    return this.#hashed && compareText(key, this.#greatestKey) <= 0 ? this.#hashed : undefined;
  }

  /** In a run, or in an entry of its own. */
  #mayBeSpeltOut(key: string): boolean {
    return compareText(key, this.#greatestKey) <= 0 && !this.#gaps?.has(key);
  }
}

/** Of two random keys that sort next to each other, the later is the older half the time. Rising keys seldom are. */
function looksRandom(sorted: readonly KeyedSeq[]): boolean {
  const falls = sorted.filter(([, seq], at) => seq < (sorted[at - 1]?.[1] ?? 0)).length;
  return sorted.length > HASHED_KEYS_MIN && 3 * falls > sorted.length;
}

/** How many of the sorted keys are not after `last`. */
function countUpTo(sorted: readonly KeyedSeq[], last: string): number {
  return firstNotBefore(`${last}\0`, sorted.length, (at) => sorted[at]?.[0]);
}

export function singleEntry([name, seq]: KeyedSeq): Entry {
  return { key: `k${name}`, value: seal(`k${name}`, String(seq)) };
}
