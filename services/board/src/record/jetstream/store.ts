import type { Broker, BrokerLink } from "../../broker/link.js";
import { createStream, streamInfo } from "../../broker/streams.js";
import type { BoardConf } from "../../conf.js";
import type { HealthTracker } from "../../monitoring/health-tracker.js";
import { RepeatingTask } from "../../monitoring/repeating-task.js";
import { ENTRY_OVERHEAD_BYTES, type RecordStore, type SessionRecord } from "../record.js";
import { Bucket, type Shared } from "./bucket.js";
import { Heads } from "./heads.js";
import {
  adoptBucket,
  bucketConfig,
  HEADS_BUCKET,
  SESSION_BUCKET_PREFIX,
  sessionBounds,
  streamOf,
} from "./layout.js";
import { Rivals } from "./rivals.js";

const SESSION_STREAM_PREFIX = streamOf(SESSION_BUCKET_PREFIX);
/** A broker's max_payload, until it has told us its own. */
const DEFAULT_PAYLOAD_BYTES = 1024 * 1024;

/** Keeps each session's record in a KV bucket, which any number of processes may share. */
export class JetStreamStore implements RecordStore, Shared {
  readonly durable = true;
  readonly heads = new Heads();
  readonly rivals: Rivals;
  readonly #conf: BoardConf;
  readonly #link: BrokerLink;
  readonly #probing: RepeatingTask;
  #payloadBytes = DEFAULT_PAYLOAD_BYTES;
  #aligned = false;

  private constructor(conf: BoardConf, link: BrokerLink, health: HealthTracker) {
    this.#conf = conf;
    this.#link = link;
    this.#probing = new RepeatingTask(health, "store", {
      pauseMs: conf.nats_probe_ms,
      retryMs: conf.nats_retry_ms,
    });
    this.rivals = new Rivals(conf.write_turn_ms);
  }

  /** Succeeds even if the broker is away. */
  static async open(conf: BoardConf, link: BrokerLink, health: HealthTracker): Promise<JetStreamStore> {
    const store = new JetStreamStore(conf, link, health);
    await store.#probing.start(() =>
      store.#probe().catch(async (error: unknown) => {
        if (store.#probing.problem) await link.moveOn();
        throw error;
      }),
    );
    return store;
  }

  get valueBytesMax(): number {
    return Math.min(this.#conf.retention_bytes_max, this.#payloadBytes) - ENTRY_OVERHEAD_BYTES;
  }

  async broker(): Promise<Broker> {
    if (this.#probing.problem) throw new Error(this.#probing.problem);
    return this.#link.broker();
  }

  record(session: string): SessionRecord {
    return new Bucket(this, session);
  }

  async sessions(): Promise<string[]> {
    const sessions: string[] = [];
    for await (const name of (await this.broker()).manager.streams.names()) {
      if (name.startsWith(SESSION_STREAM_PREFIX)) sessions.push(name.slice(SESSION_STREAM_PREFIX.length));
    }
    return sessions;
  }

  onRivalWrite(listener: (session: string) => void): void {
    this.rivals.onWrite = listener;
  }

  async close(): Promise<void> {
    await this.#probing.stop();
    // A note that is lost costs only a jump in ordinals, and only if the whole record expires.
    await this.broker()
      .then((broker) => this.heads.write(broker))
      .catch(() => {});
  }

  async #probe(): Promise<void> {
    const broker = await this.#link.broker();
    this.#payloadBytes = broker.connection.info?.max_payload ?? DEFAULT_PAYLOAD_BYTES;
    this.rivals.listen(broker.connection);
    if (!broker.connection.info?.jetstream) throw new Error("the broker runs without JetStream");
    const bounds = { num_replicas: this.#conf.nats_replicas };
    const info = await streamInfo(broker, streamOf(HEADS_BUCKET));
    if (!info) await createStream(broker, bucketConfig(HEADS_BUCKET, bounds));
    if (!this.#aligned) {
      if (info) await adoptBucket(broker, info, bounds);
      for await (const stream of broker.manager.streams.list()) {
        if (stream.config.name.startsWith(SESSION_STREAM_PREFIX))
          await adoptBucket(broker, stream, sessionBounds(this.#conf));
      }
      this.#aligned = true;
    }
    await this.heads.write(broker);
  }
}
