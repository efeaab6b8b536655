import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import { deadlinePassed } from "../errors.js";
import type { Recipient } from "./landmarks.js";
import { saysDestroyed } from "./reader-refusals.js";
import type { SmallCalls } from "./small-calls.js";
import type { Landmark } from "./types.js";

const BATCH_MS = 500;
const ACKS_AT_ONCE = 64;
/** How long the end of a loop waits for its last acks. What is not acked is delivered again. */
const LAST_ACKS_MS = 3000;

/** Whose mark the acks move. */
export interface Reader extends Recipient {
  readonly device?: string | undefined;
}

/** What is acked in a room: a message, or a trim's last seq, which has no landmark. */
type Mark = Landmark | number;

/** Acks what one loop has finished with, a batch at a time. */
export class Acker {
  /** Why an ack was refused for good or given up, if one was. */
  failure: Error | undefined;
  readonly #calls: SmallCalls;
  readonly #reader: Reader;
  readonly #onFailure: (error: unknown) => void;
  readonly #unacked = new Map<string, Mark>();
  readonly #leftRooms = new Set<string>();
  readonly #giveUp = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #sending = Promise.resolve();
  #closed: Promise<void> | undefined;

  /** `onFailure` hears of an ack that was refused for good. */
  constructor(calls: SmallCalls, { member, asMember, device }: Reader, onFailure: (error: unknown) => void) {
    this.#calls = calls;
    this.#reader = { member, asMember, device };
    this.#onFailure = onFailure;
  }

  finished(room: string, mark: Mark): void {
    if (this.#closed) return;
    this.#unacked.set(room, mark);
    this.#timer ??= this.#schedule();
  }

  /** Gives the receipt for a `left`, so that later inboxes of the device do not repeat it. */
  finishedLeft(room: string): void {
    if (this.#closed) return;
    this.#leftRooms.add(room);
    this.#timer ??= this.#schedule();
  }

  forget(room: string): void {
    this.#unacked.delete(room);
  }

  close(): Promise<void> {
    this.#closed ??= this.#sendLast();
    return this.#closed;
  }

  #schedule(): NodeJS.Timeout {
    return setTimeout(() => {
      this.#sending = this.#send().then(() => {
        const due = this.#unacked.size + this.#leftRooms.size;
        this.#timer = due > 0 && !this.#closed ? this.#schedule() : undefined;
      });
    }, BATCH_MS);
  }

  async #sendLast(): Promise<void> {
    clearTimeout(this.#timer);
    const limit = setTimeout(() => this.#giveUp.abort(deadlinePassed(LAST_ACKS_MS, undefined)), LAST_ACKS_MS);
    await this.#sending;
    await this.#send();
    clearTimeout(limit);
  }

  async #send(): Promise<void> {
    const receipts = [...this.#leftRooms].map((room) => ({ room }));
    const marks = [...this.#unacked].map(([room, mark]) =>
      typeof mark === "number"
        ? { room, deliveredSeq: mark }
        : { room, deliveredSeq: mark.seq, landmark: mark },
    );
    const acks = [...receipts, ...marks].map((ack) => Object.assign(ack, this.#reader, { skipCounts: true }));
    this.#leftRooms.clear();
    this.#unacked.clear();
    const options = { signal: this.#giveUp.signal, timeoutMs: Infinity };
    // One room's refusal must not cost the other rooms their acks.
    const failed = (error: Error): void => {
      // The stream itself tells the loop that the member is out of a room.
      if (saysDestroyed(error) || isRefusal(error, "ROOM_NOT_FOUND", "NOT_A_MEMBER")) return;
      this.failure ??= error;
      if (!this.#closed) this.#onFailure(error);
    };
    while (acks.length > 0 && !options.signal.aborted) {
      const batch = acks.splice(0, ACKS_AT_ONCE);
      await Promise.all(
        batch.map((ack) => this.#calls.call(ChatStoreService.method.ack, ack, options).catch(failed)),
      );
    }
    if (acks.length > 0) this.failure ??= options.signal.reason;
  }
}
