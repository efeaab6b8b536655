import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import { ErrorCode, headers, type NatsConnection, NatsError } from "nats";

const WRONG_LAST_SEQUENCE = [10071, 10164];
const NO_MESSAGE = 10037;

export interface Stored {
  readonly seq: number;
  readonly data: Buffer;
}

/** Which message to get: by its seq, the last on a subject, or the first on a subject from a seq. */
export type Selector = { seq: number } | { last_by_subj: string } | { seq: number; next_by_subj: string };

/** A request to the broker that did not succeed. */
export class BrokerError extends Refusal {
  /** JetStream's own code, where it answered. */
  readonly apiCode: number | undefined;
  /** No answer came, so a write may have landed, or may yet. */
  readonly unsure: boolean;

  constructor(problem: string, apiCode?: number, unsure = false) {
    super("STORE_UNAVAILABLE", `the broker failed a request: ${problem}`);
    this.apiCode = apiCode;
    this.unsure = unsure;
  }

  get conflict(): boolean {
    return WRONG_LAST_SEQUENCE.includes(this.apiCode ?? 0);
  }
}

/**
 * The few JetStream requests that the store makes. Gets go to a stream's leader, never to a follower
 * that may lag. The client library has no get for "next on a subject" and decodes base64 slowly.
 */
export class JetStreamApi {
  readonly #connection: NatsConnection;
  readonly #timeoutMs: number;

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

  async get(stream: string, selector: Selector): Promise<Stored | undefined> {
    try {
      const { message } = await this.call<{ message: { seq: number; data?: string } }>(
        "MSG.GET",
        stream,
        selector,
      );
      return { seq: message.seq, data: Buffer.from(message.data ?? "", "base64") };
    } catch (error) {
      if (error instanceof BrokerError && error.apiCode === NO_MESSAGE) return undefined;
      throw error;
    }
  }

  /** Every subject that matches and holds a message. */
  async subjects(stream: string, pattern: string): Promise<string[]> {
    let found: string[] = [];
    for (;;) {
      type Info = { total?: number; state: { subjects?: Record<string, number> } };
      const info = await this.call<Info>("INFO", stream, { subjects_filter: pattern, offset: found.length });
      const page = Object.keys(info.state.subjects ?? {});
      found = found.concat(page);
      if (page.length === 0 || found.length >= (info.total ?? 0)) return found;
    }
  }

  call<Answer>(verb: string, stream: string, request: object): Promise<Answer> {
    return this.#request(`$JS.API.STREAM.${verb}.${stream}`, Buffer.from(JSON.stringify(request)));
  }

  async #request<Answer>(
    subject: string,
    data: Uint8Array,
    fields?: Record<string, string | number>,
  ): Promise<Answer> {
    const sent = fields && headers();
    for (const [name, value] of Object.entries(fields ?? {})) sent?.set(name, String(value));
    let answer: Answer & { error?: { description: string; err_code: number } };
    try {
      answer = (
        await this.#connection.request(subject, data, { timeout: this.#timeoutMs, headers: sent })
      ).json();
    } catch (error) {
      const unheard = error instanceof NatsError && error.code === ErrorCode.NoResponders;
      throw new BrokerError(unheard ? "no JetStream leader answers" : messageOf(error), undefined, !unheard);
    }
    if (answer.error) throw new BrokerError(answer.error.description, answer.error.err_code);
    return answer;
  }
}
