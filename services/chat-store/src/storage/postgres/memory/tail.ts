import type { RoomState } from "../../../rules/room-state.js";
import { nameBytes } from "../../name-bytes.js";

/** A tail that has grown to twice as many is cut back to this many messages. */
export const TAIL_LENGTH = 128;

/** In place of a sender's number, which is from 1. */
const [SILENT, DELETED] = [0, -1];
/** With room for the array to grow. */
const ENTRY_BYTES = 12;
/** About what a sender takes in memory beside its name. */
const SENDER_BYTES = 40;

export interface TailMessage {
  readonly seq: number;
  readonly sender: string | Buffer;
  readonly silent: boolean;
  readonly deleted?: boolean;
}

/**
 * Who sent each of a run of a room's newest messages, as they are at one count of deletions. Senders are numbered, so
 * that a count compares no texts. A count is undefined where the run does not reach.
 */
export class Tail {
  #deletedCount = 0;
  #firstSeq = 0;
  #entries: number[] = [];
  readonly #senders = new Map<string, number>();
  #sendersSoFar = 0;
  #senderBytes = 0;

  get bytes(): number {
    return ENTRY_BYTES * this.#entries.length + this.#senderBytes;
  }

  /** Takes a message as it is in `state`. One that does not follow the last starts a new run, or is passed over. */
  add({ deletedCount }: RoomState, { seq, sender, silent, deleted }: TailMessage): void {
    const nextSeq = this.#firstSeq + this.#entries.length;
    if (deletedCount < this.#deletedCount || (deletedCount === this.#deletedCount && seq < nextSeq)) return;
    if (deletedCount > this.#deletedCount || seq > nextSeq) this.#keepLast(0);
    else if (this.#entries.length === 2 * TAIL_LENGTH) this.#keepLast(TAIL_LENGTH);
    this.#deletedCount = deletedCount;
    this.#firstSeq = seq - this.#entries.length;
    this.#entries.push(deleted ? DELETED : silent ? SILENT : this.#numberOf(sender.toString()));
  }

  badge(state: RoomState, member: string, afterSeq: number): number | undefined {
    const own = this.#senders.get(member);
    return this.#count(state, afterSeq, (entry) => entry > SILENT && entry !== own);
  }

  deletedAfter(state: RoomState, afterSeq: number): number | undefined {
    return this.#count(state, afterSeq, (entry) => entry === DELETED);
  }

  #numberOf(sender: string): number {
    const known = this.#senders.get(sender);
    if (known) return known;
    this.#senders.set(sender, ++this.#sendersSoFar);
    this.#senderBytes += SENDER_BYTES + nameBytes(sender);
    return this.#sendersSoFar;
  }

  #count(state: RoomState, afterSeq: number, counts: (entry: number) => boolean): number | undefined {
    const start = Math.max(afterSeq + 1, state.firstSeq) - this.#firstSeq;
    const end = state.headSeq + 1 - this.#firstSeq;
    if (state.deletedCount !== this.#deletedCount || start < 0 || end > this.#entries.length)
      return undefined;
    let count = 0;
    for (let at = start; at < end; at++) if (counts(this.#entries[at] ?? SILENT)) count++;
    return count;
  }

  #keepLast(count: number): void {
    this.#entries = this.#entries.slice(this.#entries.length - count);
    const kept = new Set(this.#entries);
    for (const [sender, number] of this.#senders) {
      if (kept.has(number)) continue;
      this.#senders.delete(sender);
      this.#senderBytes -= SENDER_BYTES + nameBytes(sender);
    }
  }
}
