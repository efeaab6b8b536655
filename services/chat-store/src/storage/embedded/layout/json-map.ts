import { overlaid, SortedMap } from "./sorted-map.js";
import { type NewEntry, seal, type Table, unseal } from "./table.js";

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

  async get(key: string): Promise<Value | undefined> {
    const recent = this.#recent?.get(key);
    if (recent !== undefined) return recent ?? undefined;
    return (await this.#stored(key, `${this.#letter}${key}\0`, 1))[0]?.[1];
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
    return overlaid(stored, recent, countMax).flatMap(([, value]) => (value === null ? [] : [value]));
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
    const entries = await this.#table.scan(this.#letter + from, toKey, limit);
    return entries.map((entry) => [entry.key.slice(1), JSON.parse(unseal(this.#room, entry).toString())]);
  }
}
