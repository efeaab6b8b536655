import type { Cursor } from "../../../rules/room.js";
import { nameBytes } from "../../name-bytes.js";

/** About what each takes in memory, beside its text. */
const BYTES = { room: 512, cursor: 192, device: 96 };

/** Some of one room's cursors by member, each as it is now. Only the `CursorCache` changes it. */
export interface CachedCursors {
  byMember: Map<string, Cursor> | undefined;
  bytes: number;
}

/** Bounds the cursors that all rooms keep in memory. The rooms that began to keep some first give theirs up. */
export class CursorCache {
  readonly #rooms = new Set<CachedCursors>();
  #freeBytes: number;

  constructor(bytesMax: number) {
    this.#freeBytes = bytesMax;
  }

  keep(room: CachedCursors, cursor: Cursor): void {
    let growth = bytesOf(cursor) - bytesOf(room.byMember?.get(cursor.member));
    if (!room.byMember) {
      room.byMember = new Map();
      this.#rooms.add(room);
      growth += BYTES.room;
    }
    room.byMember.set(cursor.member, cursor);
    room.bytes += growth;
    this.#freeBytes -= growth;
    if (this.#freeBytes >= 0) return;
    for (const oldest of this.#rooms) {
      this.clear(oldest);
      if (this.#freeBytes >= 0) return;
    }
  }

  clear(room: CachedCursors): void {
    this.#rooms.delete(room);
    this.#freeBytes += room.bytes;
    room.byMember = undefined;
    room.bytes = 0;
  }
}

function bytesOf(cursor: Cursor | undefined): number {
  if (!cursor) return 0;
  let bytes = BYTES.cursor + nameBytes(cursor.member) + (cursor.metadata?.length ?? 0);
  if (cursor.devices) for (const { device } of cursor.devices) bytes += BYTES.device + nameBytes(device);
  return bytes;
}
