import { messageOf } from "@postroom/shared/text";
import { ErrorCode, headers, type Msg, type NatsConnection, NatsError } from "nats";
import pLimit from "p-limit";
import { API_CODE, BrokerError } from "./broker-error.js";

/** Few enough that the last is answered within its timeout, and that the answers fit the broker's buffer. */
const READS_AT_ONCE = 32;

export interface Stored {
  readonly seq: number;
  readonly data: Buffer;
}

/** Which message to get: by its seq, the last on a subject, or the first on a subject from a seq. */
export type Selector = { seq: number } | { last_by_subj: string } | { seq: number; next_by_subj: string };

type Reply<Answer> = Partial<Answer> & { error?: { description: string; err_code: number } };
type Got = { message: { seq: number; data?: string } };
type Info = { total: number; state: { last_seq: number; subjects?: Record<string, number> } };

/**
 * The few JetStream requests that the store makes. Gets go to a stream's leader, never to a follower
 * that may lag. The client library has no get for "next on a subject" and decodes base64 slowly.
 */
export class JetStreamApi {
  readonly #connection: NatsConnection;
  readonly #timeoutMs: number;
  readonly #reading = pLimit(READS_AT_ONCE);

  constructor(connection: NatsConnection, timeoutMs: number) {
    this.#connection = connection;
    this.#timeoutMs = timeoutMs;
  }

  /** Gives the stream seq at which the message is stored. */
  async publish(
    subject: string,
    data: Uint8Array,
    fields?: Record<string, string | number>,
  ): Promise<number> {
    return (await this.#request<{ seq: number }>(subject, data, fields)).seq;
  }

  call<Answer>(verb: string, stream: string, request: object): Promise<Answer> {
    return this.#request(apiSubject(verb, stream), Buffer.from(JSON.stringify(request)));
  }

  /** `seqMin` is a seq that the caller knows to match. An older message, or none, is then no answer. */
  async get(stream: string, selector: Selector, seqMin = 0): Promise<Stored | undefined> {
    const { message } = await this.#read<Got>("MSG.GET", stream, selector, ({ message, error }) =>
      message ? message.seq >= seqMin : error?.err_code === API_CODE.noMessage && seqMin === 0,
    );
    return message && { seq: message.seq, data: Buffer.from(message.data ?? "", "base64") };
  }

  /** A message that is known to be stored. */
  async existing(stream: string, seq: number): Promise<Stored> {
    return (await this.get(stream, { seq }, seq)) as Stored;
  }

  /** Every subject that matches and holds a message, as of the stream seq `seqMin` or later. */
  async subjects(stream: string, pattern: string, seqMin: number): Promise<string[]> {
    let found: string[] = [];
    for (;;) {
      const request = { subjects_filter: pattern, offset: found.length };
      const info = await this.#read<Info>("INFO", stream, request, ({ state }) =>
        state ? state.last_seq >= seqMin : false,
      );
      const page = Object.keys(info.state?.subjects ?? {});
      found = found.concat(page);
      if (page.length === 0 || found.length >= (info.total ?? 0)) return found;
    }
  }

  /**
   * Every broker hears a read, and one that is cut off, deposed or starting up can answer ahead of the
   * leader. So replies are passed over until one is `sound`.
   */
  #read<Answer>(
    verb: string,
    stream: string,
    request: object,
    sound: (reply: Reply<Answer>) => boolean,
  ): Promise<Reply<Answer>> {
    return this.#reading(async () => {
      const body = JSON.stringify(request);
      let problem = "no current answer came";
      try {
        const options = { maxWait: this.#timeoutMs };
        for await (const message of await this.#connection.requestMany(
          apiSubject(verb, stream),
          body,
          options,
        )) {
          const reply = message.json<Reply<Answer>>();
          if (sound(reply)) return reply;
          problem = reply.error?.description ?? problem;
        }
      } catch (error) {
        throw transportError(error);
      }
      throw new BrokerError(`${problem}, for ${body} in ${stream}`, "unanswered");
    });
  }

  async #request<Answer>(
    subject: string,
    data: Uint8Array,
    fields?: Record<string, string | number>,
  ): Promise<Answer> {
    const sent = fields && headers();
    for (const [name, value] of Object.entries(fields ?? {})) sent?.set(name, String(value));
    const reply = await this.#connection
      .request(subject, data, { timeout: this.#timeoutMs, headers: sent })
      .then((message: Msg) => message.json<Answer & Reply<Answer>>())
      .catch((error: unknown) => Promise.reject(transportError(error)));
    if (reply.error) throw new BrokerError(reply.error.description, reply.error.err_code);
    return reply;
  }
}

function apiSubject(verb: string, stream: string): string {
  return `$JS.API.STREAM.${verb}.${stream}`;
}

function transportError(error: unknown): BrokerError {
  return error instanceof NatsError && error.code === ErrorCode.NoResponders
    ? new BrokerError("no JetStream leader answers", "unheard")
    : new BrokerError(messageOf(error), "unanswered");
}
