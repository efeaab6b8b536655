import { setImmediate as nextTurn } from "node:timers/promises";
import { compareText } from "@postroom/shared/text";
import { andThen, type Eventual } from "../../eventual.js";
import { overlaid, SortedMap } from "./sorted-map.js";
import { type Entry, type NewEntry, scanDown, seal, storedValue, type Table, unseal } from "./table.js";

/** Most walks end within the first entry or two. */
const WALK_PAGE_FIRST = 2;
const WALK_PAGE = 16;
const WALK_PAGES_PER_TURN = 16;

/** Small JSON values under one letter of the table, with the recent ones laid over them. */
export class JsonMap<Value> {
  readonly #room: string;
  readonly #table: Table;
  readonly #letter: string;
  /** Made on first use: most rooms, most of the time, have none. */
  #recent: SortedMap<Value | null> | undefined;
  /** How many of the recent values are null. */
  #removals = 0;

  constructor(room: string, table: Table, letter: string) {
    this.#room = room;
    this.#table = table;
    this.#letter = letter;
  }

  /** The values that are not yet in the table. A key that is still to be removed from it has null. */
  get recent(): SortedMap<Value | null> | undefined {
    return this.#recent;
  }

  set(key: string, value: Value): void {
    this.#put(key, value);
  }

  delete(key: string): void {
    this.#put(key, null);
  }

  get(key: string): Eventual<Value | undefined> {
    const recent = this.#recent?.get(key);
    if (recent !== undefined) return recent ?? undefined;
    const name = this.#letter + key;
    return andThen(storedValue(this.#table, name), (value) => value && this.#valueOf({ key: name, value }));
  }

  /** Up to `limit` values whose keys sort after `after`, in order, as they were when this was called. */
  async after(after: string, limit: number): Promise<Value[]> {
    // Each removal may take the place of a value, and hide a stored one.
    const wanted = limit + this.#removals;
    const recent = this.#recent?.range("", after, wanted) ?? [];
    const end = String.fromCharCode(this.#letter.charCodeAt(0) + 1);
    return overlaid(await this.#stored(`${after}\0`, end, wanted), recent, wanted)
      .flatMap(([, value]) => (value === null ? [] : [value]))
      .slice(0, limit);
  }

  /** The values whose keys sort after `after` and not after `last`. No more than `countMax` keys can. */
  async between(after: string, last: string, countMax: number): Promise<Value[]> {
    const recent = this.#recent?.range("", after, countMax).filter(([key]) => key <= last) ?? [];
    const stored = await this.#stored(`${after}\0`, `${this.#letter}${last}\0`, countMax);
    if (recent.length === 0) return stored.map(([, value]) => value);
    return overlaid(stored, recent, countMax).flatMap(([, value]) => (value === null ? [] : [value]));
  }

  /** The entries with `from <= key < to`, up or down. It reads them a few at a time, so it may meet later changes. */
  async *walk(from: string, to: string, down = false): AsyncGenerator<[string, Value], void> {
    for (let [low, high, size, walked] = [from, to, WALK_PAGE_FIRST, 0]; ; size = WALK_PAGE) {
      const recent: Array<[string, Value | null]> = [];
      for (const key of (down ? this.#recent?.keysBefore(high) : this.#recent?.keysFrom(low)) ?? []) {
        if (recent.length === size || compareText(key, low) < 0 || compareText(key, high) >= 0) break;
        recent.push([key, this.#recent?.get(key) ?? null]);
      }
      const [start, end] = [this.#letter + low, this.#letter + high];
      const stored = await (down
        ? scanDown(this.#table, start, end, size)
        : this.#table.scan(start, end, size));
      const both = overlaid(this.#parsed(stored), recent, Infinity);
      const page = (down ? both.reverse() : both).slice(0, size);
      for (const [key, value] of page) if (value !== null) yield [key, value];
      const last = page[size - 1]?.[0];
      if (last === undefined) return;
      if (down) high = last;
      else low = `${last}\0`;
      if (++walked % WALK_PAGES_PER_TURN === 0) await nextTurn();
    }
  }

  /**
   * Adds the recent values to `entries`. Call the result once the table has them, to drop them from
   * memory.
   */
  checkpoint(entries: NewEntry[]): () => void {
    const saved = this.#recent?.range("", "", Infinity) ?? [];
    for (const [name, value] of saved) {
      const key = this.#letter + name;
      entries.push(
        value === null ? { key, removed: true } : { key, value: seal(key, JSON.stringify(value)) },
      );
    }
    return () => {
      for (const [name, value] of saved) {
        if (this.#recent?.get(name) !== value) continue;
        this.#recent?.delete(name);
        if (value === null) this.#removals--;
      }
      if (this.#recent?.size === 0) this.#recent = undefined;
    };
  }

  #put(key: string, value: Value | null): void {
    this.#recent ??= new SortedMap();
    this.#removals += Number(value === null) - Number(this.#recent.get(key) === null);
    this.#recent.set(key, value);
  }

  async #stored(from: string, toKey: string, limit: number): Promise<Array<[string, Value]>> {
    return this.#parsed(await this.#table.scan(this.#letter + from, toKey, limit));
  }

  #parsed(entries: readonly Entry[]): Array<[string, Value]> {
    return entries.map((entry) => [entry.key.slice(1), this.#valueOf(entry)]);
  }

  #valueOf(entry: Entry): Value {
    return JSON.parse(unseal(this.#room, entry).toString());
  }
}
