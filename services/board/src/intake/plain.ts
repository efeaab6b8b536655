import { EventEmitter, once } from "node:events";
import type { Broker } from "../broker/link.js";
import { Quota } from "../model/quota.js";
import { ENTRY_OVERHEAD_BYTES } from "../record/record.js";
import type { Context } from "../session/context.js";
import { type Dispatcher, type Published, SUBJECTS } from "./dispatcher.js";

const bytesOf = ({ data }: Published): number => data.length + ENTRY_OVERHEAD_BYTES;

/** Takes posts by plain subscription, from a broker without JetStream. Nothing can slow its publishers. */
export class PlainIntake {
  readonly #context: Context;
  readonly #dispatcher: Dispatcher;
  readonly #waiting: Published[] = [];
  readonly #events = new EventEmitter();
  #waitingBytes = 0;
  subscribed = false;

  constructor(context: Context, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
  }

  get backlog(): number {
    return this.#waiting.length;
  }

  /** The first round only subscribes. The client renews the subscriptions when it reconnects. */
  async round({ conf, connection }: Broker, signal: AbortSignal): Promise<void> {
    if (!this.subscribed) {
      for (const subject of SUBJECTS) {
        connection.subscribe(subject, {
          callback: (error, message) => void (error ?? this.#receive(message)),
        });
      }
      this.subscribed = true;
      return connection.flush();
    }
    if (this.#waiting.length === 0) {
      const timer = setTimeout(() => this.#events.emit("wake"), conf.nats_probe_ms);
      await once(this.#events, "wake", { signal }).finally(() => clearTimeout(timer));
    }
    const messages = new Quota(conf.batch_entries_max, conf.batch_bytes_max).takeFrom(
      this.#waiting,
      0,
      bytesOf,
    );
    this.#waiting.splice(0, messages.length);
    for (const message of messages) this.#waitingBytes -= bytesOf(message);
    await this.#dispatcher.dispatch(messages, signal);
  }

  #receive({ subject, data }: Published): void {
    if (this.#waitingBytes >= this.#context.conf.intake_bytes_max) {
      this.#context.metrics.intakeLost.inc();
      return;
    }
    // The data is a view of a socket's buffer, all of which it would keep.
    const message = { subject, data: Buffer.from(data) };
    this.#waiting.push(message);
    this.#waitingBytes += bytesOf(message);
    this.#events.emit("wake");
  }
}
