import { DiscardPolicy, nanos, StorageType, type StreamInfo } from "nats";
import { Cursor, type StreamMessage } from "../broker/cursor.js";
import { Silence } from "../broker/exchange.js";
import type { Broker } from "../broker/link.js";
import { alignStream, type Bounds, createStream, streamInfo } from "../broker/streams.js";
import type { Sessions } from "../session/sessions.js";
import { type Dispatcher, SUBJECTS } from "./dispatcher.js";

const STREAM = "postroom-board-intake";

interface Reading {
  readonly broker: Broker;
  readonly cursor: Cursor;
  /** The batch that was fetched while the one before it was being stored. */
  ahead: StreamMessage[];
}

/**
 * Takes posts from the stream that captures them whether or not a board runs.
 *
 * Every replica reads all of it, in order, and nothing is acknowledged. Each write to a session's record
 * says how far the stream had been read, so a message that comes again, after a crash or to another
 * replica, is known and skipped. What is safely stored is purged, so the stream is only the backlog.
 */
export class CapturedIntake {
  readonly #dispatcher: Dispatcher;
  readonly #sessions: Sessions;
  #reading: Reading | undefined;
  #epoch = 0;
  #appliedSeq = 0;
  #purgedSeq = 0;
  #purgedMs = 0;
  /** Messages in the stream when it was last looked at. */
  backlog = 0;

  constructor(dispatcher: Dispatcher, sessions: Sessions) {
    this.#dispatcher = dispatcher;
    this.#sessions = sessions;
  }

  /** The first round, and the first after a failure, only makes sure of the stream. */
  async round(broker: Broker, signal: AbortSignal): Promise<void> {
    if (this.#reading?.broker !== broker) return this.#attach(broker);
    const reading = this.#reading;
    const { nats_probe_ms } = broker.conf;
    try {
      const messages =
        reading.ahead.length > 0 ? reading.ahead : await reading.cursor.wait(nats_probe_ms, signal);
      const applying = this.#apply(messages, signal);
      // Even if the fetch fails, the next round must not overtake this one.
      [reading.ahead] = await Promise.all([reading.cursor.take(), applying]).finally(() => applying);
      const ranDry = messages.length + reading.ahead.length === 0;
      if (performance.now() - this.#purgedMs >= nats_probe_ms) await this.#tidy(broker, ranDry);
    } catch (error) {
      this.#reading = undefined;
      reading.cursor.close();
      // A stream that flushes each message of a burst serves no reader until it is through. That is no
      // fault as long as the next round can attach to it.
      if (!(error instanceof Silence)) throw error;
    }
  }

  /** Takes the messages that have been stored out of the stream. */
  async purge({ manager }: Broker): Promise<void> {
    const seq = this.#appliedSeq;
    if (seq === this.#purgedSeq || !this.#sessions.saved) return;
    await manager.streams.purge(STREAM, { seq: seq + 1 });
    this.#purgedSeq = seq;
  }

  async #attach(broker: Broker): Promise<void> {
    const epoch = epochOf(await ensureStream(broker));
    if (epoch !== this.#epoch) [this.#epoch, this.#appliedSeq, this.#purgedSeq] = [epoch, 0, 0];
    this.#reading = { broker, cursor: await Cursor.open(broker, STREAM, this.#appliedSeq), ahead: [] };
  }

  async #apply(messages: readonly StreamMessage[], signal: AbortSignal): Promise<void> {
    const epoch = this.#epoch;
    const marked = messages.map(({ subject, data, seq }) => ({ subject, data, mark: { epoch, seq } }));
    await this.#dispatcher.dispatch(marked, signal);
    this.#appliedSeq = messages.at(-1)?.seq ?? this.#appliedSeq;
  }

  async #tidy(broker: Broker, ranDry: boolean): Promise<void> {
    this.#purgedMs = performance.now();
    const info = await streamInfo(broker, STREAM);
    if (!info || epochOf(info) !== this.#epoch) throw new Error(`the stream ${STREAM} has been deleted`);
    const { first_seq, last_seq, last_ts } = info.state;
    this.backlog = last_seq - Math.max(this.#appliedSeq, first_seq - 1);
    await this.purge(broker);
    const waitedMs = Date.now() - Date.parse(last_ts);
    if (ranDry && this.backlog > 0 && waitedMs > broker.conf.nats_timeout_ms) {
      throw new Error(`${STREAM} is being read from a broker that lags`);
    }
  }
}

async function ensureStream(broker: Broker): Promise<StreamInfo> {
  const { conf } = broker;
  const bounds: Bounds = {
    max_age: nanos(conf.retention_seconds * 1000),
    max_bytes: conf.intake_bytes_max,
    num_replicas: conf.nats_replicas,
  };
  const info = await streamInfo(broker, STREAM);
  if (info) return alignStream(broker, info, bounds).then(() => info);
  return createStream(broker, {
    name: STREAM,
    description: `NATS posts that wait for the board, since ${Date.now()}`,
    subjects: SUBJECTS,
    storage: StorageType.File,
    discard: DiscardPolicy.Old,
    // Or the stream would answer a publisher's request in the board's place.
    no_ack: true,
    ...bounds,
  });
}

/** A stream made anew counts from 1 again. Its own time of creation differs between a cluster's nodes. */
function epochOf({ config }: StreamInfo): number {
  return Number(/\d{1,15}$/.exec(config.description ?? "")?.[0] ?? 0);
}
