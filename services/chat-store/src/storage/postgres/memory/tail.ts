import type { RoomState } from "../../../rules/room-state.js";

/** A tail that has grown to half as many again is cut back to this many messages. */
export const TAIL_LENGTH = 128;
/** About what a message takes here beside the name of its sender. */
const ENTRY_BYTES = 56;

export interface TailMessage {
  readonly seq: number;
  readonly epochMs: number;
  readonly crc: number;
  readonly sender: string;
  readonly silent: boolean;
  readonly deleted: boolean;
}

/**
 * A run of a room's newest messages without their bodies, as they are at one count of deletions. Its answers are
 * undefined where it does not reach.
 */
export class Tail {
  bytes = 0;
  #deletedCount = 0;
  #firstSeq = 0;
  /** For each message, its sender. That is empty if it is silent, and null if it is deleted. */
  #speakers: Array<string | null> = [];
  /** For each message, its time and its body's checksum. An object for each would take three times the memory. */
  #stamps: number[] = [];

  /** Takes a message as it is in `state`. One that does not follow the last starts a new run, or is passed over. */
  add({ deletedCount }: RoomState, { seq, epochMs, crc, sender, silent, deleted }: TailMessage): void {
    const nextSeq = this.#firstSeq + this.#speakers.length;
    if (deletedCount < this.#deletedCount || (deletedCount === this.#deletedCount && seq < nextSeq)) return;
    if (deletedCount > this.#deletedCount || seq > nextSeq) this.#keepLast(0);
    else if (this.#speakers.length >= 1.5 * TAIL_LENGTH) this.#keepLast(TAIL_LENGTH);
    const speaker = deleted ? null : silent ? "" : sender;
    this.#deletedCount = deletedCount;
    this.#firstSeq = seq - this.#speakers.length;
    this.#speakers.push(speaker);
    this.#stamps.push(epochMs, crc);
    this.bytes += bytesOf(speaker);
  }

  badge(state: RoomState, member: string, afterSeq: number): number | undefined {
    return this.#count(state, afterSeq, (speaker) => !!speaker && speaker !== member);
  }

  deletedAfter(state: RoomState, afterSeq: number): number | undefined {
    return this.#count(state, afterSeq, (speaker) => speaker === null);
  }

  /** Whether it has a message of this time and, if one is given, this checksum. */
  has(seq: number, epochMs: number, crc: number | undefined): boolean {
    const at = 2 * (seq - this.#firstSeq);
    return at >= 0 && this.#stamps[at] === epochMs && (crc === undefined || this.#stamps[at + 1] === crc);
  }

  #count(
    state: RoomState,
    afterSeq: number,
    counts: (speaker: string | null) => boolean,
  ): number | undefined {
    const start = Math.max(afterSeq + 1, state.firstSeq) - this.#firstSeq;
    const end = state.headSeq + 1 - this.#firstSeq;
    if (state.deletedCount !== this.#deletedCount || start < 0 || end > this.#speakers.length)
      return undefined;
    let count = 0;
    for (let at = start; at < end; at++) if (counts(this.#speakers[at] ?? null)) count++;
    return count;
  }

  #keepLast(count: number): void {
    const start = this.#speakers.length - count;
    this.#speakers = this.#speakers.slice(start);
    this.#stamps = this.#stamps.slice(2 * start);
    this.bytes = this.#speakers.reduce((sum, speaker) => sum + bytesOf(speaker), 0);
  }
}

function bytesOf(speaker: string | null): number {
  return ENTRY_BYTES + (speaker?.length ?? 0);
}
