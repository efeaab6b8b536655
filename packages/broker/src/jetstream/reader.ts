import { BrokerError } from "../error.js";
import { type Incoming, untilHeard } from "../exchange.js";
import type { Connection } from "../link/connection.js";
import { apiRequest, ask, nanos } from "./api.js";

export interface StreamMessage {
  readonly seq: number;
  readonly subject: string;
  readonly data: Uint8Array;
  /** When the broker stored it. */
  readonly storedMs: number;
}

/** The most that one read takes. */
export interface ReadBounds {
  readonly messages: number;
  readonly bytes: number;
}

/** The statuses that end a pull in good order: nothing there, time up, and bytes used up. */
const PULL_ENDS = /^(404|408) |^409 .*(MaxBytes|Batch Completed)/i;
/** The broker drops a reader that has been idle for this many times nats_timeout_ms. */
const IDLE_TIMEOUTS = 15;

/**
 * Reads a stream in order, one bounded batch at a time. The client library's own iterators buffer without
 * bound, and cannot tell a stream that has ended from a read that was cut short. After an error, open another.
 */
export class Reader {
  readonly #connection: Connection;
  /** "<stream>.<consumer>" */
  readonly #path: string;
  #delivered = 0;

  private constructor(connection: Connection, path: string) {
    this.#connection = connection;
    this.#path = path;
  }

  static async open(
    connection: Connection,
    stream: string,
    afterSeq: number,
    subject?: string,
  ): Promise<Reader> {
    const config = {
      ack_policy: "none",
      deliver_policy: "by_start_sequence",
      opt_start_seq: afterSeq + 1,
      filter_subject: subject === ">" ? undefined : subject,
      mem_storage: true,
      num_replicas: 1,
      inactive_threshold: nanos(connection.conf.nats_timeout_ms * IDLE_TIMEOUTS),
    };
    const request = apiRequest(`CONSUMER.CREATE.${stream}`, { stream_name: stream, config });
    const { name } = await ask<{ name: string }>(connection, request);
    return new Reader(connection, `${stream}.${name}`);
  }

  /** What is there now, which may be nothing. */
  take({ messages, bytes }: ReadBounds): Promise<StreamMessage[]> {
    // The largest message must fit, or the reader could never pass it.
    return this.#pull({
      batch: messages,
      max_bytes: bytes + this.#connection.greeting.payloadBytesMax,
      no_wait: true,
    });
  }

  /** The next message, or nothing after `waitMs`. */
  wait(waitMs: number, signal: AbortSignal): Promise<StreamMessage[]> {
    return this.#pull({ batch: 1, expires: nanos(waitMs) }, waitMs, signal);
  }

  /** If this fails, the broker drops the reader when it has been idle. */
  close(): void {
    ask(this.#connection, { subject: `$JS.API.CONSUMER.DELETE.${this.#path}` }).catch(() => {});
  }

  async #pull(
    pull: { batch: number; max_bytes?: number; no_wait?: boolean; expires?: number },
    waitMs = 0,
    signal?: AbortSignal,
  ): Promise<StreamMessage[]> {
    const messages: StreamMessage[] = [];
    let bytesLeft = pull.max_bytes ?? Number.POSITIVE_INFINITY;
    await untilHeard(this.#connection, () =>
      this.#connection.exchange({
        requests: [apiRequest(`CONSUMER.MSG.NEXT.${this.#path}`, pull)],
        pulls: true,
        waitMs,
        signal,
        receive: (reply) => {
          if (!reply.reply) return endsPull(reply);
          messages.push(this.#accept(reply));
          bytesLeft -= reply.size();
          // The broker sends no status after a message that uses up the very last byte.
          return messages.length === pull.batch || bytesLeft === 0;
        },
      }),
    );
    return messages;
  }

  #accept(message: Incoming): StreamMessage {
    const { seq, deliverySeq, storedMs } = placeOf(message);
    if (deliverySeq !== ++this.#delivered)
      throw new BrokerError("a message was lost on its way here", "disconnected");
    return { seq, storedMs, subject: message.subject, data: message.data };
  }
}

function endsPull({ headers }: Incoming): true {
  const status = `${headers?.code} ${headers?.description}`;
  if (!PULL_ENDS.test(status))
    throw new BrokerError(`the broker ended a read with ${status}`, "disconnected");
  return true;
}

/**
 * A reply subject is $JS.ACK.stream.consumer.tries, and then the two seqs and the time in nanoseconds. Newer brokers
 * add two tokens before.
 */
function placeOf({ reply = "" }: Incoming): { seq: number; deliverySeq: number; storedMs: number } {
  const tokens = reply.split(".");
  const at = tokens.length === 9 ? 5 : 7;
  const storedMs = Number(tokens[at + 2]?.slice(0, -6));
  return { seq: Number(tokens[at]), deliverySeq: Number(tokens[at + 1]), storedMs };
}
