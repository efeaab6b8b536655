import type { RoomState } from "../../../rules/room-state.js";

/** A tail that has grown to twice as many is cut back to this many messages. */
export const TAIL_LENGTH = 128;

/** An entry is these numbers. */
const [SPEAKER, EPOCH_MS, CRC, ENTRY] = [0, 1, 2, 3];
/** In place of a sender's number, which is from 1. */
const [SILENT, DELETED] = [0, -1];
/** With room for an array to grow. */
const NUMBER_BYTES = 12;
/** About what a sender takes in memory beside its name. */
const SENDER_BYTES = 64;

export interface TailMessage {
  readonly seq: number;
  readonly epochMs: number;
  readonly crc: number;
  readonly sender: string;
  readonly silent: boolean;
  readonly deleted: boolean;
}

/**
 * A run of a room's newest messages without their bodies, as they are at one count of deletions. It holds them as
 * plain numbers, which cost the garbage collector nothing. A count is undefined where it does not reach.
 */
export class Tail {
  #deletedCount = 0;
  #firstSeq = 0;
  #entries: number[] = [];
  readonly #senders = new Map<string, number>();
  #sendersSoFar = 0;
  #senderBytes = 0;

  get bytes(): number {
    return NUMBER_BYTES * this.#entries.length + this.#senderBytes;
  }

  /** Takes a message as it is in `state`. One that does not follow the last starts a new run, or is passed over. */
  add({ deletedCount }: RoomState, { seq, epochMs, crc, sender, silent, deleted }: TailMessage): void {
    const nextSeq = this.#firstSeq + this.#length;
    if (deletedCount < this.#deletedCount || (deletedCount === this.#deletedCount && seq < nextSeq)) return;
    if (deletedCount > this.#deletedCount || seq > nextSeq) this.#keepLast(0);
    else if (this.#length === 2 * TAIL_LENGTH) this.#keepLast(TAIL_LENGTH);
    this.#deletedCount = deletedCount;
    this.#firstSeq = seq - this.#length;
    this.#entries.push(deleted ? DELETED : silent ? SILENT : this.#numberOf(sender), epochMs, crc);
  }

  badge(state: RoomState, member: string, afterSeq: number): number | undefined {
    const own = this.#senders.get(member);
    return this.#count(state, afterSeq, (speaker) => speaker > SILENT && speaker !== own);
  }

  deletedAfter(state: RoomState, afterSeq: number): number | undefined {
    return this.#count(state, afterSeq, (speaker) => speaker === DELETED);
  }

  /** Whether it has a message of this time and, if one is given, this checksum. */
  has(seq: number, epochMs: number, crc: number | undefined): boolean {
    const at = ENTRY * (seq - this.#firstSeq);
    return this.#entries[at + EPOCH_MS] === epochMs && (crc === undefined || this.#entries[at + CRC] === crc);
  }

  get #length(): number {
    return this.#entries.length / ENTRY;
  }

  #numberOf(sender: string): number {
    const known = this.#senders.get(sender);
    if (known) return known;
    this.#senders.set(sender, ++this.#sendersSoFar);
    this.#senderBytes += SENDER_BYTES + sender.length;
    return this.#sendersSoFar;
  }

  #count(state: RoomState, afterSeq: number, counts: (speaker: number) => boolean): number | undefined {
    const start = Math.max(afterSeq + 1, state.firstSeq) - this.#firstSeq;
    const end = state.headSeq + 1 - this.#firstSeq;
    if (state.deletedCount !== this.#deletedCount || start < 0 || end > this.#length) return undefined;
    let count = 0;
    for (let at = start; at < end; at++) if (counts(this.#entries[ENTRY * at + SPEAKER] ?? SILENT)) count++;
    return count;
  }

  #keepLast(count: number): void {
    this.#entries = this.#entries.slice(ENTRY * (this.#length - count));
    const kept = new Set(this.#entries.filter((_, at) => at % ENTRY === SPEAKER));
    for (const [sender, number] of this.#senders) {
      if (kept.has(number)) continue;
      this.#senders.delete(sender);
      this.#senderBytes -= SENDER_BYTES + sender.length;
    }
  }
}
