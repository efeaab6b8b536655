import { limitReached } from "@postroom/shared/refusal";
import { deadlinePassed } from "../errors.js";
import { onAbort } from "../transport/on-abort.js";
import { DeadlineSweep, type Timed } from "./deadline-sweep.js";
import type { Appended } from "./types.js";

export interface PendingAppend extends Timed {
  readonly room: string;
  readonly bytes: Uint8Array;
  resolve(appended: Appended): void;
  reject(error: unknown): void;
  unlisten: (() => void) | undefined;
  settled: boolean;
  /** How often the server has refused it for a reason that may pass. */
  refusals: number;
}

export interface Limits {
  appends: number;
  bytes: number;
}

const SPREAD_FRAMES = 2;
const SPREAD_FRAME_MIN = 16;

/** The appends that have no answer yet, each room's in the order they were made. */
export class AppendQueue {
  /** Named in a deadline's error. */
  lastFailure: Error | undefined;
  readonly #limits: Limits;
  /**
   * Settled appends stay here until they are the majority, and are then dropped together. It is not a Set, because
   * one that keeps shrinking and growing holds on to its garbage.
   */
  #appends: PendingAppend[] = [];
  #firstUnsent = 0;
  #size = 0;
  #bytes = 0;
  readonly #deadlines = new DeadlineSweep(
    () => this.#appends.filter(({ settled }) => !settled),
    (append) => this.reject(append, deadlinePassed(append.timeoutMs, this.lastFailure)),
  );

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get size(): number {
    return this.#size;
  }

  add(append: PendingAppend, signal: AbortSignal | undefined): void {
    const { appends, bytes } = this.#limits;
    if (this.size >= appends)
      throw limitReached("pendingAppendsMax", appends, "too many appends are waiting");
    if (this.#bytes + append.bytes.length > bytes) {
      throw limitReached("pendingBytesMax", bytes, "too many bytes are waiting to be appended");
    }
    this.#appends.push(append);
    this.#size++;
    this.#bytes += append.bytes.length;
    if (signal) append.unlisten = onAbort(signal, () => this.reject(append, signal.reason));
    this.#deadlines.watch(append);
  }

  /**
   * Marks the next appends as sent. One that is larger than a frame goes alone. Many are spread over
   * several frames, so that this process, the server and its disk each have one to work on.
   */
  takeFrame(limits: Limits): PendingAppend[] {
    const appendsMax = Math.min(
      limits.appends,
      Math.max(SPREAD_FRAME_MIN, Math.ceil(this.size / SPREAD_FRAMES)),
    );
    const frame: PendingAppend[] = [];
    let bytes = 0;
    for (; this.#firstUnsent < this.#appends.length; this.#firstUnsent++) {
      const append = this.#appends[this.#firstUnsent] as PendingAppend;
      if (append.settled) continue;
      bytes += append.bytes.length;
      if (frame.length > 0 && (frame.length >= appendsMax || bytes > limits.bytes)) break;
      frame.push(append);
    }
    return frame;
  }

  /**
   * Marks every append as unsent, for a new stream. A stream is given up at its first refusal, so the rooms that
   * have been refused least go first, and a room that is unavailable holds up no other.
   */
  rewind(): void {
    this.#firstUnsent = 0;
    const refusalsByRoom = new Map<string, number>();
    const refusalsIn = (room: string): number => refusalsByRoom.get(room) ?? 0;
    for (const { room, refusals, settled } of this.#appends) {
      if (!settled && refusals > refusalsIn(room)) refusalsByRoom.set(room, refusals);
    }
    if (refusalsByRoom.size > 0) this.#appends.sort((a, b) => refusalsIn(a.room) - refusalsIn(b.room));
  }

  resolve(append: PendingAppend, appended: Appended): void {
    if (this.#remove(append)) append.resolve(appended);
  }

  reject(append: PendingAppend, error: unknown): void {
    if (this.#remove(append)) append.reject(error);
  }

  rejectWhere(matches: (append: PendingAppend) => boolean, error: unknown): void {
    for (const append of this.#appends) if (matches(append)) this.reject(append, error);
  }

  #remove(append: PendingAppend): boolean {
    if (append.settled) return false;
    append.settled = true;
    if (--this.#size * 2 < this.#appends.length) this.#dropSettled();
    this.#bytes -= append.bytes.length;
    append.unlisten?.();
    return true;
  }

  #dropSettled(): void {
    const sent = this.#appends.slice(0, this.#firstUnsent);
    this.#firstUnsent = sent.reduce((count, { settled }) => (settled ? count : count + 1), 0);
    this.#appends = this.#appends.filter(({ settled }) => !settled);
  }
}
