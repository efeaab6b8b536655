import { type Cursor, MUTE_MARK } from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
import { nameBytes } from "../../name-bytes.js";

/** About what a cursor, or one of its devices' marks, takes in memory beside its texts. */
const CURSOR_BYTES = 128;

/** Some of a room's cursors, as they are at one version. */
export class KnownCursors {
  bytes = 0;
  #version = 0;
  readonly #cursors = new Map<string, Cursor>();

  /** Null if the member is known to have none. */
  at({ version, cursorCount }: RoomState, member: string): Cursor | null | undefined {
    if (version !== this.#version) return undefined;
    return this.#cursors.get(member) ?? (this.#cursors.size === cursorCount ? null : undefined);
  }

  /** Follows a commit. Without the members whose cursors it `moved`, or after a gap, none is known any more. */
  moveTo(version: number, moved?: readonly string[]): void {
    if (version <= this.#version) return;
    if (moved && version === this.#version + 1) {
      for (const member of moved) this.#forget(member.startsWith(MUTE_MARK) ? member.slice(1) : member);
    } else {
      this.#cursors.clear();
      this.bytes = 0;
    }
    this.#version = version;
  }

  /** Takes a cursor that was read or written at a version. */
  add(version: number, cursor: Cursor): void {
    this.moveTo(version);
    if (version < this.#version) return;
    this.#forget(cursor.member);
    this.#cursors.set(cursor.member, cursor);
    this.bytes += bytesOf(cursor);
  }

  #forget(member: string): void {
    const cursor = this.#cursors.get(member);
    if (!cursor) return;
    this.#cursors.delete(member);
    this.bytes -= bytesOf(cursor);
  }
}

function bytesOf({ member, metadata = "", devices }: Cursor): number {
  const own = CURSOR_BYTES + nameBytes(member) + metadata.length;
  return devices?.reduce((sum, { device }) => sum + CURSOR_BYTES + nameBytes(device), own) ?? own;
}
