import { setImmediate as nextTurn } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { overlaid, SortedMap } from "./layout/sorted-map.js";
import { ReadMarks } from "./read-marks.js";
import type { Tables } from "./tables.js";

const COUNTED_MEMBERS_MAX = 16_384;
const NAMES_PER_TURN = 2048;

/** The rooms that each member has joined: those in LMDB, with the recent joins and leaves laid over them. */
export class Inboxes {
  readonly readMarks: ReadMarks;
  readonly #tables: Tables;
  readonly #roomsMax: number;
  /** Under "<member>\0<room>", whether the member is in the room. */
  readonly #recent = new SortedMap<boolean>();
  /** A member's rooms are counted once, and the count is then kept in step. */
  readonly #sizes = new LRUCache<string, number>({ max: COUNTED_MEMBERS_MAX });

  constructor(tables: Tables, roomsMax: number, cacheBytes: number) {
    this.readMarks = new ReadMarks(cacheBytes);
    this.#roomsMax = roomsMax;
    this.#tables = tables;
  }

  has(member: string, room: string): boolean {
    return this.#recent.get(`${member}\0${room}`) ?? this.#tables.inboxHas(member, room);
  }

  set(member: string, room: string, joined: boolean): void {
    const size = this.#sizes.peek(member);
    if (size !== undefined) this.#sizes.set(member, size + Number(joined) - Number(this.has(member, room)));
    this.#recent.set(`${member}\0${room}`, joined);
    this.readMarks.joinedOrLeft(member, room, joined);
  }

  /** Whether LMDB may lack the member's latest join or leave of the room. */
  isUnsaved(member: string, room: string): boolean {
    return this.#recent.size > 0 && this.#recent.get(`${member}\0${room}`) !== undefined;
  }

  /** LMDB now has the member's latest join or leave of the room. */
  saved(member: string, room: string): void {
    this.#recent.delete(`${member}\0${room}`);
  }

  /** The member's entries in LMDB have been changed by something other than a checkpoint. */
  recount(member: string): void {
    this.#sizes.delete(member);
    this.readMarks.forget(member);
  }

  /** Those of `members` that have no place for `room`. `joins` counts, by member, joins that are about to be set. */
  fullAmong(members: readonly string[], room: string, joins?: ReadonlyMap<string, number>): string[] {
    return members.filter(
      (member) => this.#size(member) + (joins?.get(member) ?? 0) >= this.#roomsMax && !this.has(member, room),
    );
  }

  #size(member: string): number {
    const size =
      this.#sizes.get(member) ??
      this.#recentOf(member, "", "", Infinity).reduce(
        (sum, [room, joined]) => sum + Number(joined) - Number(this.#tables.inboxHas(member, room)),
        this.#tables.inboxSize(member),
      );
    this.#sizes.set(member, size);
    return size;
  }

  async names(member: string, after: string, limit: number, prefix: string): Promise<string[]> {
    const names: string[] = [];
    // Recent leaves take places in a step but give no name, so the steps grow until they get past them.
    for (
      let from = after, step = Math.min(limit, NAMES_PER_TURN);
      ;
      step = Math.min(2 * step, NAMES_PER_TURN)
    ) {
      const stored = this.#tables
        .inboxNames(member, prefix, from, step)
        .map((room): [string, boolean] => [room, true]);
      const entries = overlaid(stored, this.#recentOf(member, prefix, from, step), step);
      for (const [room, joined] of entries) if (joined) names.push(room);
      if (entries.length < step || names.length >= limit) return names.slice(0, limit);
      from = entries.at(-1)?.[0] ?? from;
      await nextTurn();
    }
  }

  #recentOf(member: string, prefix: string, after: string, limit: number): Array<[string, boolean]> {
    return this.#recent
      .range(`${member}\0${prefix}`, `${member}\0${after}`, limit)
      .map(([key, joined]) => [key.slice(member.length + 1), joined]);
  }
}
