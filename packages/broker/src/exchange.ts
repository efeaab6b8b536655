import { setTimeout as delay } from "node:timers/promises";
import type { BrokerConf } from "./conf.js";
import { BrokerError, failedWith } from "./error.js";

export interface Outgoing {
  readonly subject: string;
  readonly data?: Uint8Array | string;
  readonly headers?: Readonly<Record<string, string | number>>;
}

export interface Incoming {
  readonly subject: string;
  /** A view of the socket's buffer. Copy it to keep it. */
  readonly data: Uint8Array;
  /** Where its sender expects an answer. */
  readonly reply?: string;
  /** Reading them throws if their sender gave one a name that is not valid. */
  readonly headers?: { readonly code: number; readonly description: string; get(name: string): string };
  /** The bytes of its subjects, headers and data, which is what a pull's max_bytes counts. */
  size(): number;
}

/** Some requests, and all the replies to them. Each reply starts nats_timeout_ms again. */
export interface Exchange {
  readonly requests: readonly Outgoing[];
  /** Says whether this reply is the last. It may throw to end the exchange. */
  receive(reply: Incoming): boolean;
  /** How long the broker is expected to stay silent, beyond nats_timeout_ms. */
  readonly waitMs?: number;
  /** The replies are a stream's messages, which come under their own subjects. */
  readonly pulls?: boolean;
  /** A reply that is not the last has the requests sent again, and does not start the time again. */
  readonly repeats?: boolean;
  /** The service works without it, so a broker that denies the subject is not reported. */
  readonly optional?: boolean;
  readonly signal?: AbortSignal;
}

/** Where requests go: one `Connection`, or a `Link`, which uses whichever connection it has at the time. */
export interface Broker {
  readonly conf: BrokerConf;
  /** Other brokers may answer a request too. */
  readonly clustered: boolean;
  /** Throws a BrokerError, or what `receive` or the signal does. */
  exchange(exchange: Exchange): Promise<void>;
}

/** The parser's own error would quote the reply, which may hold a user's text. */
export function jsonOf<Value>({ data }: Incoming): Value {
  try {
    return JSON.parse(Buffer.from(data.buffer, data.byteOffset, data.length).toString());
  } catch {
    throw new BrokerError("the broker's answer is not JSON", "unanswered");
  }
}

/** Repeats a request while nothing listens. In a cluster, a new stream takes a moment to be known and led. */
export async function untilHeard<T>({ conf }: Broker, attempt: () => Promise<T>): Promise<T> {
  for (let pauseMs = 1; ; pauseMs *= 2) {
    try {
      return await attempt();
    } catch (error) {
      if (!failedWith(error, "unheard") || 2 * pauseMs > conf.nats_timeout_ms) throw error;
      await delay(pauseMs);
    }
  }
}
