import { ChatStoreService } from "@postroom/contracts/chat";
import type { Connection } from "../transport/connection.js";

const BATCH_MS = 500;
const ACKS_AT_ONCE = 32;
/** How long the end of a loop waits for its last acks. What is not acked is delivered again. */
const LAST_ACKS_MS = 3000;

/** Acks what one loop has finished with, a batch at a time. */
export class Acker {
  readonly #connection: Connection;
  readonly #member: string;
  readonly #onFailure: (error: unknown) => void;
  readonly #unacked = new Map<string, number>();
  readonly #giveUp = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #sending = Promise.resolve();
  #closed: Promise<void> | undefined;

  /** `onFailure` hears of an ack that was refused for good. */
  constructor(connection: Connection, member: string, onFailure: (error: unknown) => void) {
    this.#connection = connection;
    this.#member = member;
    this.#onFailure = onFailure;
  }

  finished(room: string, seq: number): void {
    if (this.#closed) return;
    this.#unacked.set(room, seq);
    this.#timer ??= this.#schedule();
  }

  close(): Promise<void> {
    this.#closed ??= this.#sendLast();
    return this.#closed;
  }

  #schedule(): NodeJS.Timeout {
    return setTimeout(() => {
      this.#sending = this.#send().then(() => {
        this.#timer = this.#unacked.size > 0 && !this.#closed ? this.#schedule() : undefined;
      });
    }, BATCH_MS);
  }

  async #sendLast(): Promise<void> {
    clearTimeout(this.#timer);
    const limit = setTimeout(() => this.#giveUp.abort(), LAST_ACKS_MS);
    await this.#sending;
    await this.#send();
    clearTimeout(limit);
  }

  async #send(): Promise<void> {
    const acks = [...this.#unacked].map(([room, deliveredSeq]) => ({
      room,
      member: this.#member,
      deliveredSeq,
    }));
    this.#unacked.clear();
    const options = { signal: this.#giveUp.signal, timeoutMs: Infinity };
    try {
      while (acks.length > 0) {
        const batch = acks.splice(0, ACKS_AT_ONCE);
        await Promise.all(
          batch.map((ack) => this.#connection.unary(ChatStoreService.method.ack, ack, options)),
        );
      }
    } catch (error) {
      if (!this.#closed) this.#onFailure(error);
    }
  }
}
