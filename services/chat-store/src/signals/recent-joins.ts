import { setTimeout as delay } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { RoomState } from "../rules/room-state.js";

const JOINS_PER_ROOM = 256;
/** About what a join, or a room with none, takes in memory. */
const ENTRY_BYTES = 384;
const NEWS_WAIT_MS = 250;

interface RoomJoins {
  /** `versions` has every join after this version, through `heard`. */
  from: number;
  heard: number;
  /** By member, the version of its latest join. */
  readonly versions: Map<string, number>;
}

/**
 * Who has lately joined the rooms that have subscribers. A cursor does not say when its member came, but one who is in
 * a room, and has not joined it since a signal was sent, was in it then.
 */
export class RecentJoins {
  readonly #rooms: LRUCache<string, RoomJoins>;

  constructor(bytesMax: number) {
    this.#rooms = new LRUCache({
      maxSize: bytesMax,
      sizeCalculation: ({ versions }) => (versions.size + 1) * ENTRY_BYTES,
    });
  }

  /** Takes news of a commit. Any that was missed shows as a gap in the versions. */
  hear(room: string, version: number, joined: readonly string[]): void {
    const known = this.#rooms.get(room);
    const joins = known?.heard === version - 1 ? known : { from: version - 1, heard: 0, versions: new Map() };
    joins.heard = version;
    for (const member of joined) {
      joins.versions.delete(member);
      joins.versions.set(member, version);
    }
    for (const [member, oldest] of joins.versions) {
      if (joins.versions.size <= JOINS_PER_ROOM) break;
      joins.versions.delete(member);
      joins.from = oldest;
    }
    // A copy, since the cache weighs a value only when it is a different one.
    if (joins !== known || joined.length > 0) this.#rooms.set(room, { ...joins });
  }

  /** The version from which a member who is joined at `version` is known to have been so. */
  joinedSince(room: string, member: string, version: number): number {
    const joins = this.#rooms.peek(room);
    return joins && joins.heard >= version ? (joins.versions.get(member) ?? joins.from) : Infinity;
  }

  /** A read can be ahead of the news. This gives the news a moment to catch up. */
  async awaitNews(room: string, version: number): Promise<void> {
    const deadlineMs = performance.now() + NEWS_WAIT_MS;
    while ((this.#rooms.peek(room)?.heard ?? 0) < version && performance.now() < deadlineMs) await delay(2);
  }
}

/** Whether anyone can have left and come back between two states. Not if all that changed were first joins, or leaves. */
export function mayHaveRejoined(from: RoomState, to: RoomState): boolean {
  const changes = to.membershipChanges - from.membershipChanges;
  return changes > Math.max(1, to.memberCount - from.memberCount, to.leftCount - from.leftCount);
}
