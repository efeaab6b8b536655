import { SortedMap } from "./layout/sorted-map.js";

/** The keys that rooms will have in an index after their checkpoints. A commit only notes its room; a read sorts it in. */
export class UnsavedKeys {
  readonly #keyNow: (room: string) => string | undefined;
  readonly #changed = new Set<string>();
  readonly #keyOf = new Map<string, string>();
  readonly #keys = new SortedMap<true>();

  constructor(keyNow: (room: string) => string | undefined) {
    this.#keyNow = keyNow;
  }

  changed(room: string): void {
    this.#changed.add(room);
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
      if (key === undefined) continue;
      this.#keyOf.set(room, key);
      this.#keys.set(key, true);
    }
    return this.#keys.keysFrom(first);
  }
}
