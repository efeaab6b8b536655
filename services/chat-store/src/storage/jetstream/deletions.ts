import { BrokerError } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { findMessage, type Stored, storedAt } from "@postroom/broker/jetstream/reads";
import { deleteMessage } from "@postroom/broker/jetstream/writes";
import type { Job } from "../compactor.js";

/** The broker flushes each delete, and other callers' writes wait behind these. */
const DELETES_AT_ONCE = 4;

/** Deletes messages of one stream, a few at a time, and fails unless each is gone. */
export class Deletions {
  readonly #broker: Broker;
  readonly #stream: string;
  readonly #job: Job;
  /** None of them rejects. */
  readonly #running: Array<Promise<unknown>> = [];
  readonly #failures: unknown[] = [];

  constructor(broker: Broker, stream: string, job: Job) {
    this.#broker = broker;
    this.#stream = stream;
    this.#job = job;
  }

  /** Waits until there is room for one more. */
  async add(message: Stored): Promise<void> {
    while (this.#running.length >= DELETES_AT_ONCE) await this.#running.shift();
    if (this.#failures.length > 0) throw this.#failures[0];
    this.#running.push(this.#delete(message).catch((error: unknown) => this.#failures.push(error)));
  }

  /** Adds a subject's messages before `endSeq`, oldest first. A purge could leave the brokers' copies different. */
  async addBefore(subject: string, endSeq: number): Promise<void> {
    for (let seq = 1; seq < endSeq; ) {
      await this.#job.turn();
      const message = await findMessage(this.#broker, this.#stream, { seq, next_by_subj: subject });
      if (!message || message.seq >= endSeq) return;
      await this.add(message);
      seq = message.seq + 1;
    }
  }

  /** Waits for all that were added. More may be added afterwards. */
  async finish(): Promise<void> {
    await Promise.all(this.#running);
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  async #delete({ seq, data }: Stored): Promise<void> {
    try {
      await deleteMessage(this.#broker, this.#stream, seq);
      this.#job.processed(data.length);
    } catch (error) {
      // Someone else may have deleted it first, which brokers report in several ways.
      if (!(error instanceof BrokerError) || (await storedAt(this.#broker, this.#stream, seq))) throw error;
    }
  }
}
