import { activityOf, type RoomState } from "../../rules/room.js";
import type { Rank } from "../rank.js";
import { SortedMap } from "./layout/sorted-map.js";

const AGE_CHARS = Number.MAX_SAFE_INTEGER.toString(36).length;

/** A rank as text that sorts as it does. */
export function rankKey({ activityMs, name }: Rank): string {
  const age = Math.max(0, Number.MAX_SAFE_INTEGER - activityMs);
  return age.toString(36).padStart(AGE_CHARS, "0") + name;
}

export function rankOfKey(key: string): Rank {
  const age = Number.parseInt(key.slice(0, AGE_CHARS), 36);
  return { activityMs: Number.MAX_SAFE_INTEGER - age, name: key.slice(AGE_CHARS) };
}

/** Only a room with cursors is ranked. */
export function rankKeyOf(room: string, state: RoomState | undefined): string | undefined {
  return state?.cursorCount ? rankKey(activityOf(room, state)) : undefined;
}

/** The ranks of the rooms that have commits since their checkpoints. A commit only notes its room; a read sorts it in. */
export class UnsavedRanks {
  readonly #stateOf: (room: string) => RoomState | undefined;
  readonly #changed = new Set<string>();
  readonly #keyOf = new Map<string, string>();
  readonly #keys = new SortedMap<true>();

  constructor(stateOf: (room: string) => RoomState | undefined) {
    this.#stateOf = stateOf;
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
  *after(after: Rank | undefined): Generator<Rank, void> {
    for (const room of this.#changed) {
      this.remove(room);
      const key = rankKeyOf(room, this.#stateOf(room));
      if (key === undefined) continue;
      this.#keyOf.set(room, key);
      this.#keys.set(key, true);
    }
    for (const key of this.#keys.keysFrom(after ? `${rankKey(after)}\0` : "")) yield rankOfKey(key);
  }
}
