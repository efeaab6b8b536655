import { BrokerError } from "@postroom/broker/error";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { findStream, streamNames } from "@postroom/broker/jetstream/streams";
import type { Connection } from "@postroom/broker/link/connection";
import type { Link } from "@postroom/broker/link/link";
import { Turns } from "@postroom/broker/turns";
import pLimit from "p-limit";
import type { BoardConf } from "../../conf.js";
import { type HealthTracker, STORE } from "../../monitoring/health-tracker.js";
import { TASK_PREFIX } from "../keys.js";
import { ENTRY_OVERHEAD_BYTES, type RecordStore, type SessionRecord, type Sighting } from "../record.js";
import type { Shared } from "./bucket.js";
import { GuardedBucket } from "./guarded-bucket.js";
import { HeadNotes } from "./head-notes.js";
import {
  adoptBucket,
  bucketOf,
  checkBucket,
  HEADS_BUCKET,
  sessionOfStream,
  sessionOfToken,
  sessionSettings,
  streamOf,
  subjectOf,
} from "./layout.js";
import { sweepBucket } from "./retirement.js";
import { SharedSightings } from "./shared-sightings.js";

const REPLICAS_SUBJECT = "postroom.board-replicas";
/** A broker's max_payload, until it has told us its own. */
const DEFAULT_PAYLOAD_BYTES = 1024 * 1024;
const BUCKETS_SWEPT_AT_ONCE = 8;

/** Keeps each session's record in a KV bucket, which any number of processes may share. */
export class JetStreamStore implements RecordStore, Shared {
  readonly durable = true;
  readonly conf: BoardConf;
  readonly headNotes = new HeadNotes();
  readonly turns: Turns;
  readonly #link: Link;
  readonly #sightings: SharedSightings;
  #payloadBytes = DEFAULT_PAYLOAD_BYTES;
  #bucketsAdopted = false;

  private constructor(conf: BoardConf, link: Link) {
    this.conf = conf;
    this.#link = link;
    this.turns = new Turns(link, REPLICAS_SUBJECT, conf.write_turn_ms);
    this.#sightings = new SharedSightings(link, `${REPLICAS_SUBJECT}.seen`);
  }

  /** Starts the link. It succeeds even if the broker is away. */
  static async open(conf: BoardConf, link: Link, health: HealthTracker): Promise<JetStreamStore> {
    const store = new JetStreamStore(conf, link);
    await link.start({
      probe: (connection) => store.#probe(connection),
      report: (problem) => health.report(STORE, problem),
      fail: (error) => health.fail(error),
    });
    return store;
  }

  get valueBytesMax(): number {
    return Math.min(this.conf.retention_bytes_max, this.#payloadBytes) - ENTRY_OVERHEAD_BYTES;
  }

  async connection(): Promise<Connection> {
    if (this.#link.outage) throw new Error(this.#link.outage);
    return this.#link.connection();
  }

  record(session: string): SessionRecord {
    return new GuardedBucket(this, session);
  }

  async sessions(): Promise<string[]> {
    return (await streamNames(await this.connection())).flatMap((stream) => sessionOfStream(stream) ?? []);
  }

  /** A bucket that fails is left for the next sweep. */
  async sweep(): Promise<void> {
    const connection = await this.connection();
    await this.headNotes.write(connection);
    await pLimit(BUCKETS_SWEPT_AT_ONCE).map(await this.sessions(), (session) =>
      sweepBucket(connection, this.conf, this.headNotes, session).catch(unlessOfOneBucket(connection)),
    );
  }

  async oldestTaskMs(session: string): Promise<number> {
    const bucket = bucketOf(session);
    const selector = { seq: 1, next_by_subj: subjectOf(bucket, `${TASK_PREFIX}*`) };
    const oldest = await findMessage(await this.connection(), streamOf(bucket), selector);
    return oldest?.storedMs ?? Number.POSITIVE_INFINITY;
  }

  onRivalWrite(listener: (session: string) => void): void {
    this.turns.onRivalWrite = (token) => listener(sessionOfToken(token));
  }

  shareSighting(sighting: Sighting): void {
    this.#sightings.tell(sighting);
  }

  onRivalSighting(listener: (sighting: Sighting) => void): void {
    this.#sightings.onRivalSighting = listener;
  }

  async close(): Promise<void> {
    // A note that is lost costs only a jump in ordinals, and only if the whole record expires.
    await this.connection()
      .then((connection) => this.headNotes.write(connection))
      .catch(() => {});
  }

  async #probe(connection: Connection): Promise<void> {
    this.#payloadBytes = connection.greeting.payloadBytesMax;
    if (!connection.greeting.jetstream) {
      // A broker says whether it has JetStream only as a connection opens, so the next probe needs a new one.
      connection.close();
      throw new Error("the broker runs without JetStream");
    }
    const info = await findStream(connection, streamOf(HEADS_BUCKET));
    // An upgrade raises this bucket's stamp first, so this is where a running replica learns of one.
    if (info) checkBucket(info);
    else await this.headNotes.createBucket(connection);
    if (!this.#bucketsAdopted) {
      if (info) await adoptBucket(connection, info, { num_replicas: this.conf.nats_replicas });
      await this.#adoptSessionBuckets(connection);
      this.#bucketsAdopted = true;
    }
    await this.headNotes.write(connection);
  }

  /** One bucket that fails must not keep the board down. It is adopted when its session is first used. */
  async #adoptSessionBuckets(connection: Connection): Promise<void> {
    for (const stream of (await streamNames(connection)).filter(sessionOfStream)) {
      await findStream(connection, stream)
        .then((info) => info && adoptBucket(connection, info, sessionSettings(this.conf)))
        .catch(unlessOfOneBucket(connection));
    }
  }
}

/** Throws an error again, unless the broker gave it and is still connected. */
function unlessOfOneBucket(connection: Connection): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof BrokerError) || connection.closed.aborted) throw error;
  };
}
