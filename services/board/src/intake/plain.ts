import { EventEmitter, once } from "node:events";
import type { Connection } from "@postroom/broker/link/connection";
import { limitReached } from "@postroom/shared/refusal";
import { Quota } from "../model/quota.js";
import { ENTRY_OVERHEAD_BYTES } from "../record/record.js";
import type { Context } from "../session/context.js";
import type { Dispatcher, Published } from "./dispatcher.js";
import { intakeSubjects, sessionOfSubject, WRITE_VERBS } from "./subjects.js";

const bytesOf = ({ data }: Published): number => data.length + ENTRY_OVERHEAD_BYTES;

/** Takes posts that come by plain subscription, since no stream captures them. Nothing can slow their publishers. */
export class PlainIntake {
  readonly #context: Context;
  readonly #dispatcher: Dispatcher;
  readonly #waiting: Published[] = [];
  readonly #events = new EventEmitter();
  #waitingBytes = 0;
  #subscribed: { readonly connection: Connection; readonly ends: Array<() => void> } | undefined;

  constructor(context: Context, dispatcher: Dispatcher) {
    this.#context = context;
    this.#dispatcher = dispatcher;
  }

  get backlog(): number {
    return this.#waiting.length;
  }

  /** Subscribes on this connection, unless it has. */
  async subscribe(connection: Connection): Promise<void> {
    if (this.#subscribed?.connection === connection) return;
    const ends = intakeSubjects(this.#context.conf.intake_sessions, WRITE_VERBS).map((subject) =>
      connection.subscribe(subject, (message) => this.receive(message)),
    );
    this.#subscribed = { connection, ends };
    await connection.flush();
  }

  unsubscribe(): void {
    for (const end of this.#subscribed?.ends ?? []) end();
    this.#subscribed = undefined;
  }

  /** Applies a batch of what has arrived, or waits a while for some. */
  async round(signal: AbortSignal): Promise<void> {
    const { conf } = this.#context;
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

  receive({ subject, data }: Published): void {
    const { intake_bytes_max: limit, intake_sessions } = this.#context.conf;
    const name = sessionOfSubject(intake_sessions, subject);
    if (name === undefined) return;
    if (this.#waitingBytes >= limit) {
      this.#context.metrics.intakeLost.inc();
      const refusal = limitReached("intake_bytes_max", limit, "too many NATS messages wait");
      void this.#dispatcher.drop(name, refusal);
      return;
    }
    // The data is a view of a socket's buffer, all of which it would keep.
    const message = { subject, data: Buffer.from(data) };
    this.#waiting.push(message);
    this.#waitingBytes += bytesOf(message);
    this.#events.emit("wake");
  }
}
