import type { RoomState } from "../../rules/room-state.js";
import { UnsavedKeys } from "./unsaved-keys.js";

/** Rooms with a retention of their own sort by when their oldest message expires, and the others by its time. */
const OWN = "o";
const DEFAULT = "d";
const TIME_CHARS = Number.MAX_SAFE_INTEGER.toString(36).length;

/** Only a room that holds messages has one. */
export function expiryKeyOf(room: string, state: RoomState | undefined): string | undefined {
  if (!state || !holdsMessages(state)) return undefined;
  return keyAt(state.retentionMs ? OWN : DEFAULT, state.oldestMs + state.retentionMs) + room;
}

/** A room's key in LMDB, and the one that takes its place. */
export interface ExpiryMove {
  readonly before?: string | undefined;
  readonly now: string | undefined;
}

interface Parts {
  /** The keys in LMDB from `first` on. They are read within one turn of the event loop. */
  savedKeys(first: string): Iterable<string>;
  stateOf(room: string): RoomState | undefined;
  /** A trim of such a room would be refused. */
  isDamaged(room: string): boolean;
}

/** The rooms by the age of their oldest messages: those in LMDB, with the recent changes laid over them. */
export class Expiries {
  readonly #parts: Parts;
  readonly #unsaved: UnsavedKeys;
  /** For each room among those, the key that LMDB has. */
  readonly #savedKeyOf = new Map<string, string | undefined>();
  /** By kind. The saved keys before these are all out of date, as trims leave them until the next checkpoint. */
  readonly #floors = new Map<string, string>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#unsaved = new UnsavedKeys((room) => expiryKeyOf(room, parts.stateOf(room)));
  }

  /** `before` is absent for a room's first commit. */
  note(room: string, before: RoomState | undefined, after: RoomState): void {
    const same =
      before?.oldestMs === after.oldestMs &&
      before.retentionMs === after.retentionMs &&
      holdsMessages(before) === holdsMessages(after);
    if (same) return;
    if (!this.#savedKeyOf.has(room)) this.#savedKeyOf.set(room, expiryKeyOf(room, before));
    this.#unsaved.changed(room);
  }

  /** What a checkpoint of the room in `state` must change, if anything. */
  moveFor(room: string, state: RoomState): ExpiryMove | undefined {
    if (!this.#savedKeyOf.has(room)) return undefined;
    return { before: this.#savedKeyOf.get(room), now: expiryKeyOf(room, state) };
  }

  /** That checkpoint is in LMDB. */
  moved(room: string, { now }: ExpiryMove): void {
    this.#savedKeyOf.set(room, now);
  }

  /** LMDB now has the room's latest state. */
  saved(room: string): void {
    if (this.#savedKeyOf.delete(room)) this.#unsaved.remove(room);
    if (this.#floors.size > 0) this.#floors.clear();
  }

  /** See `ChatStorage.expiredRooms`. The longest overdue come first. */
  expired(nowMs: number, retentionMs: number, limit: number): string[] {
    const found: Array<{ room: string; overdueMs: number }> = [];
    const take = (kind: string, endMs: number): void => {
      const end = keyAt(kind, endMs);
      for (const keys of [this.#currentKeys(kind, end), this.#unsaved.from(kind)]) {
        const enough = found.length + limit;
        for (const key of keys) {
          if (key >= end || found.length >= enough) break;
          const room = roomOf(key);
          if (!this.#parts.isDamaged(room)) found.push({ room, overdueMs: endMs - timeOf(key) });
        }
      }
    };
    take(OWN, nowMs);
    if (retentionMs > 0) take(DEFAULT, nowMs - retentionMs);
    found.sort((a, b) => b.overdueMs - a.overdueMs);
    return found.slice(0, limit).map(({ room }) => room);
  }

  *#currentKeys(kind: string, end: string): Generator<string, void> {
    let allOutdated = true;
    for (const key of this.#parts.savedKeys(this.#floors.get(kind) ?? kind)) {
      if (key >= end) return;
      const room = roomOf(key);
      if (!this.#savedKeyOf.has(room) && key === expiryKeyOf(room, this.#parts.stateOf(room))) {
        allOutdated = false;
        yield key;
      } else if (allOutdated) this.#floors.set(kind, key);
    }
  }
}

function holdsMessages({ firstSeq, headSeq }: RoomState): boolean {
  return firstSeq <= headSeq;
}

function keyAt(kind: string, ms: number): string {
  return kind + Math.min(Math.max(ms, 0), Number.MAX_SAFE_INTEGER).toString(36).padStart(TIME_CHARS, "0");
}

function roomOf(key: string): string {
  return key.slice(1 + TIME_CHARS);
}

function timeOf(key: string): number {
  return Number.parseInt(key.slice(1, 1 + TIME_CHARS), 36);
}
