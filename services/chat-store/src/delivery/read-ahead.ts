import type { ChatStorage } from "../storage/storage.js";

/**
 * The versions that a subscription's next rooms had after it last had cause to doubt them. Where a current
 * read costs a round trip, this lets many rooms share one.
 */
export class ReadAhead {
  readonly #versions = new Map<string, number | undefined>();

  has(room: string): boolean {
    return this.#versions.has(room);
  }

  /** Replaces all that it holds. One call runs at a time. */
  async read(storage: ChatStorage, rooms: readonly string[]): Promise<void> {
    this.#versions.clear();
    for (const room of rooms) this.#versions.set(room, undefined);
    const versions = await storage.currentVersions?.(rooms);
    for (const [index, room] of rooms.entries())
      if (this.#versions.has(room)) this.#versions.set(room, versions?.[index]);
  }

  /** Gives the room's version once. Call it too when the room is in doubt again, even during a `read`. */
  take(room: string): number | undefined {
    const version = this.#versions.get(room);
    this.#versions.delete(room);
    return version;
  }
}
