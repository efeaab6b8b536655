import type { Landmark } from "./types.js";

/** Between this many of the latest deletions and twice as many are remembered. */
const DELETIONS_KEPT = 50_000;

/** What one loop has been given, so that a subscription made after a break repeats none of it. */
export class Seen {
  readonly #last = new Map<string, Landmark>();
  readonly #trimmedThrough = new Map<string, number>();
  /** The rooms whose latest frame said that the member is out, and whether it was by a destroy. */
  readonly #outByDestroy = new Map<string, boolean>();
  /** How often each room was forgotten. It is part of a deletion's key, so that the old ones need no search. */
  readonly #timesForgotten = new Map<string, number>();
  /** The rooms of which the loop was given a signal or a loss, and those of which it has yet to hear of a loss. */
  readonly #signalled = new Set<string>();
  readonly #signalsLost = new Set<string>();
  /** There was a loss that named no room. */
  #lostAnywhere = false;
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
    const key = this.#keyOf(room, seq);
    this.#deletions.delete(key);
    this.#olderDeletions.delete(key);
  }

  /** Notes a deletion, and says whether it is new. */
  addDeletion(room: string, seq: number): boolean {
    const key = this.#keyOf(room, seq);
    if (this.#deletions.has(key) || this.#olderDeletions.has(key)) return false;
    if (this.#deletions.size === DELETIONS_KEPT) {
      this.#olderDeletions = this.#deletions;
      this.#deletions = new Set();
    }
    this.#deletions.add(key);
    return true;
  }

  /** Notes a trim, and says whether it reaches past all that the loop was given. */
  addTrim(room: string, throughSeq: number): boolean {
    if (throughSeq <= Math.max(this.#trimmedThrough.get(room) ?? 0, this.last(room)?.seq ?? 0)) return false;
    this.#trimmedThrough.set(room, throughSeq);
    return true;
  }

  /** Notes a signal, and says whether it is the room's first and some may have been lost before it. */
  addSignal(room: string): boolean {
    const followsLoss = this.#lostAnywhere && !this.#signalled.has(room);
    this.#signalled.add(room);
    return followsLoss;
  }

  /** With no room named, it counts at once for the rooms that have signalled, and for each other one when it does. */
  noteSignalsLost(room?: string): void {
    if (room) this.#signalled.add(room);
    else this.#lostAnywhere = true;
    for (const lostIn of room ? [room] : this.#signalled) this.#signalsLost.add(lostIn);
  }

  /** Gives each room once for each loss. */
  takeSignalsLost(): string[] {
    if (this.#signalsLost.size === 0) return [];
    const rooms = [...this.#signalsLost];
    this.#signalsLost.clear();
    return rooms;
  }

  /** Whether the loop has been told as much, and has had nothing of the room since. */
  knowsOut(room: string, destroyed: boolean): boolean {
    const byDestroy = this.#outByDestroy.get(room);
    return byDestroy !== undefined && (byDestroy || !destroyed);
  }

  noteIn(room: string): void {
    this.#outByDestroy.delete(room);
  }

  /** Drops all that is known of a room that the member is out of. */
  noteOut(room: string, destroyed: boolean): void {
    this.#last.delete(room);
    this.#trimmedThrough.delete(room);
    this.#signalled.delete(room);
    this.#signalsLost.delete(room);
    this.#outByDestroy.set(room, destroyed);
    this.#timesForgotten.set(room, (this.#timesForgotten.get(room) ?? 0) + 1);
  }

  wasForgotten(room: string): boolean {
    return this.#timesForgotten.has(room);
  }

  #keyOf(room: string, seq: number): string {
    return `${seq} ${this.#timesForgotten.get(room) ?? 0} ${room}`;
  }
}
