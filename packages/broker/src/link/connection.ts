import { messageOf, printable } from "@postroom/shared/text";
import { TIMER_MS_MAX } from "@postroom/shared/timer";
import { LRUCache } from "lru-cache";
import { createInbox, DebugEvents, headers, type Msg, type MsgHdrs, type NatsConnection } from "nats";
import type { BrokerConf } from "../conf.js";
import { BrokerError } from "../error.js";
import type { Broker, Exchange, Incoming, Outgoing } from "../exchange.js";

const NO_RESPONDERS = 503;
/** The pause before a request is repeated. It is short, since each try is a new race between the brokers. */
const REPEAT_PAUSE_MS = 20;

/** How many reply subjects are kept, to tell which service's answer the broker has denied. */
const ANSWERS_REMEMBERED = 4096;

export interface ServeOptions {
  /** Of the connections that name the same queue, one gets each request. */
  readonly queue: string;
  /** Hears that the broker's permissions forbid the subscription or an answer. The connection stays open. */
  onDenied(problem: string): void;
}

/** What a broker says of itself when it is dialled. */
export interface Greeting {
  readonly version: string;
  readonly jetstream: boolean;
  readonly payloadBytesMax: number;
}

/** The library's messages have `size`, though its types leave it out. */
type SizedMsg = Msg & Pick<Incoming, "size">;

interface OpenExchange {
  readonly exchange: Exchange;
  hear(reply: Incoming): void;
  fail(error: unknown): void;
}

/** One socket to one broker. Once it has closed it stays closed, and every exchange on it has failed. */
export class Connection implements Broker {
  readonly conf: BrokerConf;
  readonly greeting: Greeting;
  readonly clustered: boolean;
  readonly #nats: NatsConnection;
  readonly #inbox: string;
  /** By the subject that their replies come to. */
  readonly #exchanges = new Map<string, OpenExchange>();
  /** By the subject that each went to. */
  readonly #answers = new LRUCache<string, ServeOptions>({ max: ANSWERS_REMEMBERED });
  readonly #closing = new AbortController();
  #exchangeCount = 0;
  #closeError: BrokerError | undefined;

  /** `onDenied` hears of each publish that the broker's permissions forbid. */
  constructor(conf: BrokerConf, nats: NatsConnection, onDenied: (problem: string) => void) {
    const { version = "", jetstream = false, max_payload = 0, cluster } = nats.info ?? {};
    const { domain } = (nats.info ?? {}) as { domain?: string };
    // Another domain is reached through a leaf node, and the greeting says nothing of the brokers there.
    const isRemote = Boolean(conf.nats_jetstream_domain) && conf.nats_jetstream_domain !== domain;
    this.conf = conf;
    this.greeting = { version, jetstream: jetstream || isRemote, payloadBytesMax: max_payload };
    this.clustered = Boolean(cluster) || isRemote;
    this.#inbox = this.#newInbox();
    this.#nats = nats;
    void nats.closed().then(() => this.close());
    void this.#watchStatus(onDenied);
    this.subscribe(`${this.#inbox}.*`, (reply) => this.#exchanges.get(reply.subject)?.hear(reply));
  }

  /** Aborts when the connection closes. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  /** Sends a message that needs no answer. On a closed connection it is lost. */
  tell(message: Outgoing): void {
    if (!this.#nats.isClosed()) this.#publish(message);
  }

  /**
   * Gives the function that ends the subscription. If the broker denies it, now or later, the connection
   * closes with that as its reason: to stay would be to miss messages unawares.
   */
  subscribe(subject: string, hear: (message: Incoming) => void): () => void {
    if (this.#nats.isClosed()) return () => {};
    const subscription = this.#nats.subscribe(subject, {
      callback: (error, message) =>
        error ? this.close(deniedProblem("Subscription", subject)) : hear(message as SizedMsg),
    });
    return () => subscription.unsubscribe();
  }

  /** Takes the messages on a subject, and gives the function that ends that. `answer` may go nowhere. */
  serve(
    subject: string,
    options: ServeOptions,
    hear: (request: Incoming, answer: (data: string) => void) => void,
  ): () => void {
    if (this.#nats.isClosed()) return () => {};
    const subscription = this.#nats.subscribe(subject, {
      queue: options.queue,
      callback: (error, message) => {
        if (error) return options.onDenied(deniedProblem("Subscription", subject));
        const { reply } = message;
        hear(message as SizedMsg, (data) => {
          if (!reply) return;
          this.#answers.set(reply, options);
          if (Buffer.byteLength(data) <= this.greeting.payloadBytesMax) this.tell({ subject: reply, data });
        });
      },
    });
    return () => subscription.unsubscribe();
  }

  /** Resolves once the broker has taken all that was sent before, subscriptions included. */
  async flush(): Promise<void> {
    const timer = setTimeout(() => this.close("the broker did not answer"), this.conf.nats_timeout_ms);
    await Promise.race([this.#nats.flush().catch(() => this.close()), this.#nats.closed()]);
    clearTimeout(timer);
    if (this.#nats.isClosed()) throw this.#notOpen();
  }

  exchange(exchange: Exchange): Promise<void> {
    const { requests, receive, waitMs = 0, pulls, repeats, signal } = exchange;
    return new Promise((resolve, reject) => {
      if (this.#nats.isClosed()) throw this.#notOpen();
      signal?.throwIfAborted();
      const replyTo = pulls ? this.#newInbox() : `${this.#inbox}.${++this.#exchangeCount}`;
      let repeatTimer: NodeJS.Timeout | undefined;
      const end = (): void => {
        clearTimeout(timer);
        clearTimeout(repeatTimer);
        unsubscribe?.();
        signal?.removeEventListener("abort", abort);
        this.#exchanges.delete(replyTo);
      };
      const fail = (error: unknown): void => {
        end();
        reject(error);
      };
      const send = (): void => {
        repeatTimer = undefined;
        try {
          for (const request of requests) this.#publish(request, replyTo);
        } catch (error) {
          fail(new BrokerError(`a request could not be sent: ${messageOf(error)}`, "disconnected"));
        }
      };
      const hear = (reply: Incoming): void => {
        try {
          if (!reply.reply && reply.headers?.code === NO_RESPONDERS)
            throw new BrokerError(unheardProblem(this.conf), "unheard");
          if (receive(reply)) {
            end();
            resolve();
          } else if (repeats) repeatTimer ??= setTimeout(send, REPEAT_PAUSE_MS);
          else timer.refresh();
        } catch (error) {
          fail(error);
        }
      };
      const abort = (): void => fail(signal?.reason);
      const timer = setTimeout(
        () => fail(new BrokerError("the broker did not answer", "unanswered")),
        Math.min(this.conf.nats_timeout_ms + waitMs, TIMER_MS_MAX),
      );
      const unsubscribe = pulls ? this.subscribe(replyTo, hear) : undefined;
      signal?.addEventListener("abort", abort);
      this.#exchanges.set(replyTo, { exchange, hear, fail });
      send();
    });
  }

  /** Destroys the socket, whatever is unsent. */
  close(problem = "the connection to the broker broke"): void {
    if (this.#closeError) return;
    this.#closeError = new BrokerError(problem, "disconnected");
    void this.#nats.close();
    for (const { fail } of this.#exchanges.values()) fail(this.#closeError);
    this.#closing.abort(this.#closeError);
  }

  #publish({ subject, data, headers: fields }: Outgoing, reply?: string): void {
    this.#nats.publish(this.#inDomain(subject), data, { reply, headers: fields && headersOf(fields) });
  }

  /** A leaf node passes on requests to JetStream, and writes to buckets, only under their domain's prefix. */
  #inDomain(subject: string): string {
    const { nats_jetstream_domain: domain } = this.conf;
    return domain ? subject.replace(/^(\$JS\.API\.|(?=\$KV\.))/, () => `$JS.${domain}.API.`) : subject;
  }

  #newInbox(): string {
    return createInbox(this.conf.nats_inbox_prefix);
  }

  #notOpen(): BrokerError {
    this.close();
    return new BrokerError(this.#closeError?.detail ?? "", "unsent");
  }

  async #watchStatus(onDenied: (problem: string) => void): Promise<void> {
    for await (const { type, permissionContext: denied } of this.#nats.status()) {
      // The library would first wait for its unsent bytes, which a frozen broker never takes.
      if (type === DebugEvents.StaleConnection) this.close();
      if (denied?.operation !== "publish") continue;
      const problem = deniedProblem("Publish", denied.subject);
      const service = this.#answers.get(denied.subject);
      service?.onDenied(problem);
      let needed = !service;
      for (const { exchange, fail } of this.#exchanges.values()) {
        if (!exchange.requests.some(({ subject }) => this.#inDomain(subject) === denied.subject)) continue;
        needed = !exchange.optional;
        // Of several requests, the others may have gone through.
        fail(new BrokerError(problem, exchange.requests.length === 1 ? "unsent" : "unanswered"));
      }
      if (needed) onDenied(problem);
    }
  }
}

function headersOf(fields: NonNullable<Outgoing["headers"]>): MsgHdrs {
  const all = headers();
  for (const name in fields) all.append(name, String(fields[name]));
  return all;
}

function unheardProblem({ nats_jetstream_domain: domain }: BrokerConf): string {
  return `no JetStream leader answers${domain ? ` in the nats_jetstream_domain ${domain}` : ""}`;
}

function deniedProblem(operation: string, subject: string): string {
  return printable(`the broker says: Permissions Violation for ${operation} to "${subject}"`);
}
