import type { StreamConfig, StreamInfo } from "nats";
import {
  atomically,
  BatchDeclined,
  type BatchMethod,
  chained,
  type Outgoing,
  oneByOne,
} from "./batch-methods.js";
import { exchange, Unheard, untilHeard } from "./exchange.js";
import type { Broker } from "./link.js";
import { findMessage, streamInfo } from "./streams.js";

const ATOMIC_VERSION = "2.12.1";
const ATOMIC_MESSAGES_MAX = 1000;
const SINGLES_PER_CHECK = 32;
const SURVEY_PAUSE_MS = 10_000;

/** Adds messages to the end of one stream by compare-and-set, in the quickest way that its brokers allow. */
export class BatchWriter {
  readonly #stream: string;
  #settled: { readonly broker: Broker; readonly method: BatchMethod } | undefined;
  #nextSurveyMs = 0;

  constructor(stream: string) {
    this.#stream = stream;
  }

  /** Gives how many are stored, from the first. Fewer than all means that a rival wrote in between. */
  async write(broker: Broker, lastSeq: number, messages: readonly Outgoing[]): Promise<number> {
    for (let count = 0; count < messages.length; ) {
      const seq = lastSeq + count;
      const method =
        this.#settled?.broker === broker ? this.#settled.method : await this.#choose(broker, seq);
      if (!method) return count;
      const part = messages.slice(
        count,
        count + (method === oneByOne ? SINGLES_PER_CHECK : ATOMIC_MESSAGES_MAX),
      );
      const stored = await method(broker, seq, part).catch((error: unknown) => {
        this.#settled = undefined;
        if (error instanceof BatchDeclined) return oneByOne(broker, seq, part);
        throw error;
      });
      count += stored;
      if (stored < part.length) return this.#confirmRival(broker, lastSeq + count, part).then(() => count);
    }
    return messages.length;
  }

  async #choose(broker: Broker, lastSeq: number): Promise<BatchMethod | undefined> {
    const info = await streamInfo(broker, this.#stream);
    if (!info) throw new Error(`the stream ${this.#stream} is gone`);
    if (info.state.last_seq !== lastSeq) return undefined;
    const version = info.config.metadata?.["_nats.ver"] ?? "";
    if ("allow_atomic" in info.config && info.config.allow_atomic)
      this.#settled = { broker, method: atomically };
    else if (hasAtomic(version)) this.#allowAtomic(broker, info).catch(() => {});
    else if (!info.cluster?.name && !broker.connection.info?.cluster)
      this.#settled = { broker, method: chained };
    return this.#settled?.broker === broker ? this.#settled.method : oneByOne;
  }

  async #allowAtomic(broker: Broker, { cluster }: StreamInfo): Promise<void> {
    if (performance.now() < this.#nextSurveyMs) return;
    this.#nextSurveyMs = performance.now() + SURVEY_PAUSE_MS;
    const unknown = new Set(cluster?.replicas?.map(({ name }) => name));
    if (unknown.size > 0) {
      await exchange(broker, {
        send: (reply) =>
          broker.connection.publish("$SYS.REQ.ACCOUNT.PING.STATZ", '{"include_unused":true}', { reply }),
        receive(reply) {
          const { name, ver } = reply.json<{ server: { name: string; ver: string } }>().server;
          if (hasAtomic(ver)) unknown.delete(name);
          return unknown.size === 0;
        },
      });
    }
    await broker.manager.streams.update(this.#stream, { allow_atomic: true } as Partial<StreamConfig>);
  }

  /** A leader that has been deposed can turn a write down while the real one stores it. */
  async #confirmRival(broker: Broker, seq: number, ours: readonly Outgoing[]): Promise<void> {
    const next = await untilHeard(broker, async () => {
      const found = await findMessage(broker, this.#stream, { seq: seq + 1, next_by_subj: ">" });
      if (!found) throw new Unheard("the broker turned a write down, though no rival wrote");
      return found;
    });
    if (ours.some(({ data }) => Buffer.compare(data, next.data) === 0)) {
      throw new Error("the broker turned down a write that it had stored");
    }
  }
}

function hasAtomic(version: string): boolean {
  return version.localeCompare(ATOMIC_VERSION, "en", { numeric: true }) >= 0;
}
