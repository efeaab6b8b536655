import { AckPolicy, DeliverPolicy, type Msg, nanos } from "nats";
import { exchange, untilHeard } from "./exchange.js";
import type { Broker } from "./link.js";

export interface StreamMessage {
  readonly seq: number;
  readonly subject: string;
  readonly data: Uint8Array;
}

/** The statuses that end a pull in good order: nothing there, time up, and bytes used up. */
const PULL_ENDS = /^(404|408) |^409 .*(MaxBytes|Batch Completed)/i;
/** The broker drops a cursor that has been idle for this many times nats_timeout_ms. */
const IDLE_TIMEOUTS = 15;

/**
 * Reads a stream in order, one bounded batch at a time. The client's own iterators buffer without bound,
 * and cannot tell a stream that has ended from a read that was cut short. After an error, open another.
 */
export class Cursor {
  readonly #broker: Broker;
  readonly #stream: string;
  readonly #name: string;
  #delivered = 0;

  private constructor(broker: Broker, stream: string, name: string) {
    this.#broker = broker;
    this.#stream = stream;
    this.#name = name;
  }

  static async open(broker: Broker, stream: string, afterSeq: number, subject?: string): Promise<Cursor> {
    const { name } = await broker.manager.consumers.add(stream, {
      ack_policy: AckPolicy.None,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: afterSeq + 1,
      filter_subject: subject,
      mem_storage: true,
      num_replicas: 1,
      inactive_threshold: nanos(broker.conf.nats_timeout_ms * IDLE_TIMEOUTS),
    });
    return new Cursor(broker, stream, name);
  }

  /** What is there now, which may be nothing. */
  take(): Promise<StreamMessage[]> {
    const { conf, connection } = this.#broker;
    // The largest message must fit, or the cursor could never pass it.
    const bytes = conf.batch_bytes_max + (connection.info?.max_payload ?? 0);
    return this.#pull({ batch: conf.batch_entries_max, max_bytes: bytes, no_wait: true });
  }

  /** The next message, or nothing after `waitMs`. */
  wait(waitMs: number, signal: AbortSignal): Promise<StreamMessage[]> {
    return this.#pull({ batch: 1, expires: nanos(waitMs) }, waitMs, signal);
  }

  /** If this fails, the broker drops the cursor when it has been idle. */
  close(): void {
    this.#broker.manager.consumers.delete(this.#stream, this.#name).catch(() => {});
  }

  async #pull(
    request: { batch: number; max_bytes?: number; no_wait?: boolean; expires?: number },
    waitMs = 0,
    signal?: AbortSignal,
  ): Promise<StreamMessage[]> {
    const subject = `$JS.API.CONSUMER.MSG.NEXT.${this.#stream}.${this.#name}`;
    const messages: StreamMessage[] = [];
    await untilHeard(this.#broker, () =>
      exchange(this.#broker, {
        waitMs,
        signal,
        send: (reply) => this.#broker.connection.publish(subject, JSON.stringify(request), { reply }),
        receive: (reply) =>
          reply.reply ? messages.push(this.#accept(reply)) === request.batch : endsPull(reply),
      }),
    );
    return messages;
  }

  #accept(message: Msg): StreamMessage {
    const [streamSequence, deliverySequence] = sequencesOf(message);
    if (deliverySequence !== ++this.#delivered)
      throw new Error(`a message of ${this.#stream} was lost on the way`);
    return { seq: streamSequence, subject: message.subject, data: message.data };
  }
}

function endsPull({ headers }: Msg): true {
  const status = `${headers?.code} ${headers?.description}`;
  if (!PULL_ENDS.test(status)) throw new Error(`the broker ended a read with ${status}`);
  return true;
}

/** A reply subject is $JS.ACK.stream.consumer.tries and then the two; newer brokers add two tokens before. */
function sequencesOf({ reply = "" }: Msg): [stream: number, delivery: number] {
  const tokens = reply.split(".");
  const at = tokens.length === 9 ? 5 : 7;
  return [Number(tokens[at]), Number(tokens[at + 1])];
}
