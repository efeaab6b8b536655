import { setImmediate as nextTurn } from "node:timers/promises";
import { compareText } from "@postroom/shared/text";
import { unlessDamaged } from "../../damage.js";
import { KeyGaps } from "./key-gaps.js";
import { CLUSTER_KEYS_MIN, findInRun, mergedRuns, newRuns, parseRun } from "./key-runs.js";
import { type KeyedSeq, RecentKeys } from "./recent-keys.js";
import { firstNotBefore } from "./sorted-map.js";
import { type Entry, type NewEntry, seal, type Table, unseal } from "./table.js";

/** A checkpoint gives other calls a turn after about this many keys. Reading a run counts as RUN_COST. */
const KEYS_PER_TURN = 4096;
const RUN_COST = 32;

/** One of the two ways in which keys are stored: a range of the table, and how to read it. */
export interface KeySpace {
  readonly from: string;
  readonly to: string;
  readonly entriesPerStep: number;
  keysIn(room: string, entry: Entry): KeyedSeq[];
}

export const RUNS: KeySpace = {
  from: "K",
  to: "L",
  entriesPerStep: 16,
  keysIn: (room, entry) => parseRun(unseal(room, entry)),
};

export const SINGLES: KeySpace = {
  from: "k",
  to: "l",
  entriesPerStep: 2048,
  keysIn: (room, entry) => [[entry.key.slice(1), Number(unseal(room, entry).toString())]],
};

/** Whether an entry of a table, by its name, is part of this index. */
export function isKeyEntry(name: string): boolean {
  return name.startsWith(RUNS.from) || name.startsWith(SINGLES.from);
}

/**
 * Finds the seq of a scoped idempotency key.
 *
 * Keys that sort next to one another are stored many to an entry, as runs under "K<last key>". A scattered
 * key has an entry of its own, "k<key>".
 */
export class KeyIndex {
  readonly #room: string;
  readonly #table: Table;
  readonly #recent: RecentKeys;
  /** No key in the table is greater. */
  #greatestKey: string;
  /** Made on first use, and dropped when the table changes. */
  #gaps: KeyGaps | undefined;

  constructor(room: string, table: Table, greatestKey: string) {
    this.#room = room;
    this.#table = table;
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
    return this.#mayBeInTable(key) || this.#recent.seqOf(key) !== undefined;
  }

  async seqOf(key: string): Promise<number | undefined> {
    const seq = this.#recent.seqOf(key);
    if (seq !== undefined || !this.#mayBeInTable(key)) return seq;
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

  /** Every key, a page at a time. Call it only while the room takes no writes. */
  async *pages(): AsyncGenerator<KeyedSeq[], void> {
    yield this.#recent.snapshot().sorted;
    for (const { from, to, entriesPerStep, keysIn } of [RUNS, SINGLES]) {
      for (let next: string | undefined = from; next !== undefined; ) {
        const entries: Entry[] = await this.#table.scan(next, to, entriesPerStep);
        yield entries.flatMap((entry) => keysIn(this.#room, entry));
        next = entries.length < entriesPerStep ? undefined : `${entries.at(-1)?.key}\0`;
      }
    }
  }

  /**
   * Adds the keys that are recent at this call to `entries`. Call `settle` once the table has them, to drop
   * them from memory.
   */
  async checkpoint(entries: NewEntry[]): Promise<{ greatestKey: string; settle(): void }> {
    const { sorted, forget } = this.#recent.snapshot();
    const amongCount = countUpTo(sorted, this.#greatestKey);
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
    for (let at = 0, work = 0; at < keys.length; ) {
      const first = keys[at]?.[0] ?? "";
      const run =
        keys.length - at < CLUSTER_KEYS_MIN ? undefined : await this.#runFor(first).catch(unlessDamaged);
      const group = keys.slice(at, run ? Math.max(at + 1, countUpTo(keys, run.key.slice(1))) : keys.length);
      const merged =
        run && group.length >= CLUSTER_KEYS_MIN
          ? await this.#merge(run, group).catch(unlessDamaged)
          : undefined;
      if (merged) for (const entry of merged) entries.push(entry);
      else for (const key of group) entries.push(singleEntry(key));
      at += group.length;
      work += group.length + RUN_COST;
      if (work < KEYS_PER_TURN) continue;
      work = 0;
      await nextTurn();
    }
  }

  async #merge(run: Entry, keys: readonly KeyedSeq[]): Promise<NewEntry[] | undefined> {
    // A checkpoint that is run again finds its own keys, and must not make two runs of one name.
    if (keys.at(-1)?.[0] === run.key.slice(1)) return undefined;
    return mergedRuns(parseRun(unseal(this.#room, run)), keys);
  }

  async #runFor(key: string): Promise<Entry | undefined> {
    return (await this.#table.scan(`K${key}`, "L", 1))[0];
  }

  #mayBeInTable(key: string): boolean {
    return compareText(key, this.#greatestKey) <= 0 && !this.#gaps?.has(key);
  }
}

/** How many of the sorted keys are not after `last`. */
function countUpTo(sorted: readonly KeyedSeq[], last: string): number {
  return firstNotBefore(`${last}\0`, sorted.length, (at) => sorted[at]?.[0]);
}

export function singleEntry([name, seq]: KeyedSeq): Entry {
  return { key: `k${name}`, value: seal(`k${name}`, String(seq)) };
}
