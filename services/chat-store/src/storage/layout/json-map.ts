import { overlaid, SortedMap } from "./sorted-map.js";
import { type NewEntry, seal, type Table, unseal } from "./table.js";

/** Small JSON values under one letter of the table, with the recent ones laid over them. */
export class JsonMap<Value> {
  readonly #room: string;
  readonly #table: Table;
  readonly #letter: string;
  /** Made on first use: most rooms, most of the time, have none. */
  #recent: SortedMap<Value> | undefined;

  constructor(room: string, table: Table, letter: string) {
    this.#room = room;
    this.#table = table;
    this.#letter = letter;
  }

  /** The values that are not yet in the table. */
  get recent(): SortedMap<Value> | undefined {
    return this.#recent;
  }

  set(key: string, value: Value): void {
    this.#recent ??= new SortedMap();
    this.#recent.set(key, value);
  }

  async get(key: string): Promise<Value | undefined> {
    return this.#recent?.get(key) ?? (await this.#stored(key, `${this.#letter}${key}\0`, 1))[0]?.[1];
  }

  /** Up to `limit` values whose keys sort after `after`, in order, as they were when this was called. */
  async after(after: string, limit: number): Promise<Value[]> {
    const recent = this.#recent?.range("", after, limit) ?? [];
    const end = String.fromCharCode(this.#letter.charCodeAt(0) + 1);
    return overlaid(await this.#stored(`${after}\0`, end, limit), recent, limit).map(([, value]) => value);
  }

  /**
   * Adds the recent values to `entries`. Call the result once the table has them, to drop them from
   * memory.
   */
  checkpoint(entries: NewEntry[]): () => void {
    const saved = this.#recent?.range("", "", Infinity) ?? [];
    for (const [name, value] of saved) {
      const key = this.#letter + name;
      entries.push({ key, value: seal(key, JSON.stringify(value)) });
    }
    return () => {
      for (const [name, value] of saved) if (this.#recent?.get(name) === value) this.#recent?.delete(name);
      if (this.#recent?.size === 0) this.#recent = undefined;
    };
  }

  async #stored(from: string, toKey: string, limit: number): Promise<Array<[string, Value]>> {
    const entries = await this.#table.scan(this.#letter + from, toKey, limit);
    return entries.map((entry) => [entry.key.slice(1), JSON.parse(unseal(this.#room, entry).toString())]);
  }
}
