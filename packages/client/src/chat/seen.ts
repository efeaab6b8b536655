import type { Landmark } from "./types.js";

/** Between this many of the latest deletions and twice as many are remembered. */
const DELETIONS_KEPT = 50_000;

/** What one loop has been given, so that a subscription made after a break repeats none of it. */
export class Seen {
  readonly #last = new Map<string, Landmark>();
  #deletions = new Set<string>();
  #olderDeletions = new Set<string>();

  last(room: string): Landmark | undefined {
    return this.#last.get(room);
  }

  lastInEachRoom(): Array<[room: string, last: Landmark]> {
    return [...this.#last];
  }

  /** Notes a message, and says whether it is past every earlier one. */
  advance(room: string, message: Landmark): boolean {
    if (message.seq <= (this.#last.get(room)?.seq ?? 0)) return false;
    this.#last.set(room, message);
    return true;
  }

  /** A message has come undeleted, so any deletion noted at its seq was undone by a restore. */
  forgetDeletion(room: string, seq: number): void {
    if (this.#deletions.size === 0 && this.#olderDeletions.size === 0) return;
    const key = `${seq} ${room}`;
    this.#deletions.delete(key);
    this.#olderDeletions.delete(key);
  }

  /** Notes a deletion, and says whether it is new. */
  addDeletion(room: string, seq: number): boolean {
    const key = `${seq} ${room}`;
    if (this.#deletions.has(key) || this.#olderDeletions.has(key)) return false;
    if (this.#deletions.size === DELETIONS_KEPT) {
      this.#olderDeletions = this.#deletions;
      this.#deletions = new Set();
    }
    this.#deletions.add(key);
    return true;
  }
}
