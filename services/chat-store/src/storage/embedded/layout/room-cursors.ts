import { type Cursor, emptyCursor } from "../../../rules/room.js";
import type { Eventual } from "../../eventual.js";
import type { CachedCursors, CursorCache } from "./cursor-cache.js";
import { JsonMap } from "./json-map.js";
import { LETTER, type NewEntry, type Table } from "./table.js";

/** One room's cursors, by member. Each ack needs one, so those that were used lately stay in memory. */
export class RoomCursors {
  readonly #stored: JsonMap<Cursor>;
  readonly #cache: CursorCache | undefined;
  readonly #known: CachedCursors = { byMember: undefined, bytes: 0 };

  constructor(room: string, table: Table, cache: CursorCache | undefined) {
    this.#stored = new JsonMap(room, table, LETTER.cursors);
    this.#cache = cache;
  }

  /** `count` is how many cursors the room has. */
  get(member: string, count: number): Eventual<Cursor | undefined> {
    const { byMember } = this.#known;
    const known = byMember?.get(member);
    if (known || byMember?.size === count) return known;
    const stored = this.#stored.get(member);
    if (stored && !(stored instanceof Promise)) this.#cache?.keep(this.#known, stored);
    return stored;
  }

  after(member: string, limit: number): Promise<Cursor[]> {
    return this.#stored.after(member, limit);
  }

  set(cursor: Cursor): void {
    this.#stored.set(cursor.member, cursor);
    this.#cache?.keep(this.#known, cursor);
  }

  delete(member: string): void {
    this.#stored.delete(member);
    this.#cache?.clear(this.#known);
  }

  /** How many have changed since the last checkpoint. */
  get unsavedCount(): number {
    return this.#stored.recent?.size ?? 0;
  }

  isUnsaved(member: string): boolean {
    return this.#stored.recent?.get(member) !== undefined;
  }

  /** Those that have changed since the last checkpoint. A removed one is given as an empty one. */
  unsaved(): Cursor[] {
    const changed = this.#stored.recent?.range("", "", Infinity) ?? [];
    return changed.map(([member, cursor]) => cursor ?? emptyCursor(member));
  }

  checkpoint(entries: NewEntry[]): () => void {
    return this.#stored.checkpoint(entries);
  }
}
