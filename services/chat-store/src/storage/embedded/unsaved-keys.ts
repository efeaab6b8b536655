import { SortedMap } from "./layout/sorted-map.js";

/** The keys that rooms will have in an index after their checkpoints. A commit only notes its room; a read sorts it in. */
export class UnsavedKeys {
  readonly #keyNow: (room: string) => string | undefined;
  readonly #changed = new Set<string>();
  readonly #keyOf = new Map<string, string | undefined>();
  readonly #keys = new SortedMap<true>();

  constructor(keyNow: (room: string) => string | undefined) {
    this.#keyNow = keyNow;
  }

  changed(room: string): void {
    this.#changed.add(room);
  }

  has(room: string): boolean {
    return this.#changed.has(room) || this.#keyOf.has(room);
  }

  remove(room: string): void {
    this.#keys.delete(this.#keyOf.get(room) ?? "");
    this.#keyOf.delete(room);
    this.#changed.delete(room);
  }

  /** Read it within one turn of the event loop. */
  from(first: string): Iterable<string> {
    for (const room of this.#changed) {
      this.remove(room);
      const key = this.#keyNow(room);
      this.#keyOf.set(room, key);
      if (key !== undefined) this.#keys.set(key, true);
    }
    return this.#keys.keysFrom(first);
  }
}
