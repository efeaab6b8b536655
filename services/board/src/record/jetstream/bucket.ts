import type { StreamState } from "nats";
import { MESSAGE_ID } from "../../broker/batch-methods.js";
import { BatchWriter } from "../../broker/batch-writer.js";
import type { Broker } from "../../broker/link.js";
import { scan } from "../../broker/scan.js";
import { createStream, findMessage, streamInfo } from "../../broker/streams.js";
import { ordinalOf, PANE_PREFIX, POST_PREFIX, postKey } from "../keys.js";
import type { Appended, Entry, SessionRecord, Slice, Snapshot } from "../record.js";
import type { Heads } from "./heads.js";
import {
  adoptBucket,
  bucketConfig,
  SESSION_BUCKET_PREFIX,
  sessionBounds,
  streamOf,
  subjectOf,
} from "./layout.js";
import type { Rivals } from "./rivals.js";

/** What all buckets share. */
export interface Shared {
  /** Throws while JetStream is known to be away. */
  broker(): Promise<Broker>;
  readonly heads: Heads;
  readonly rivals: Rivals;
}

type Extent = Pick<StreamState, "first_seq" | "last_seq">;

/** One session's KV bucket. A revision is a sequence of the bucket's stream. */
export class Bucket implements SessionRecord {
  readonly #shared: Shared;
  readonly #session: string;
  readonly #name: string;
  readonly #stream: string;
  readonly #writer: BatchWriter;
  /** When the bucket was made, or undefined while there is none. */
  #created: string | undefined;
  #highestSeq = 0;
  #wantsTurn = false;

  constructor(shared: Shared, session: string) {
    this.#shared = shared;
    this.#session = session;
    this.#name = SESSION_BUCKET_PREFIX + session;
    this.#stream = streamOf(this.#name);
    this.#writer = new BatchWriter(this.#stream);
  }

  async restore(newest: number): Promise<Snapshot> {
    const broker = await this.#shared.broker();
    const { last_seq: revision } = await this.#extent(broker);
    if (revision === 0) return { entries: [], revision, usedOrdinalMax: 0 };
    const last = await findMessage(broker, this.#stream, { last_by_subj: this.#subject(`${POST_PREFIX}*`) });
    const head = (last && ordinalOf(this.#keyOf(last.subject))) ?? 0;
    const start = Math.min(await this.#revisionOf(broker, head - newest), revision);
    const [panes, rest] = await Promise.all([
      this.#readAll(broker, `${PANE_PREFIX}*`, 0, start),
      this.#readAll(broker, ">", start, revision),
    ]);
    const entries = [...panes, ...rest];
    const usedOrdinalMax =
      entries.length > 0 ? 0 : await this.#shared.heads.floor(broker, this.#session, revision);
    return { entries, revision, usedOrdinalMax };
  }

  async since(revision: number): Promise<Slice | undefined> {
    const broker = await this.#shared.broker();
    const { first_seq, last_seq } = await this.#extent(broker);
    if (last_seq === revision) return { entries: [], revision };
    if (last_seq < revision || first_seq > revision + 1) return undefined;
    return { entries: await this.#readAll(broker, ">", revision, last_seq), revision: last_seq };
  }

  async *postsAfter(ordinal: number): AsyncGenerator<Entry[]> {
    const broker = await this.#shared.broker();
    const { last_seq } = await this.#extent(broker);
    if (last_seq > 0)
      yield* this.#read(broker, `${POST_PREFIX}*`, await this.#revisionOf(broker, ordinal), last_seq);
  }

  async append(revision: number, entries: readonly Entry[], head: number): Promise<Appended> {
    const { heads, rivals } = this.#shared;
    if (!this.#wantsTurn) await rivals.giveWay(this.#session);
    const broker = await this.#shared.broker();
    this.#created ??= (
      await createStream(broker, bucketConfig(this.#name, sessionBounds(broker.conf)))
    ).created;
    const messages = entries.map(({ key, value, deleted }) => ({
      subject: this.#subject(key),
      data: value,
      ...(deleted && { headers: { "KV-Operation": "DEL" } }),
    }));
    const count = await this.#writer.write(broker, revision, messages);
    const stored = { count, revision: revision + count };
    if (count === 0) return stored;
    this.#highestSeq = stored.revision;
    heads.note(this.#session, { head, revision: stored.revision });
    rivals.tell("wrote", this.#session);
    this.#wantsTurn = false;
    return stored;
  }

  wantTurn(wanted: boolean): void {
    if (wanted || this.#wantsTurn) this.#shared.rivals.tell(wanted ? "wants" : "wrote", this.#session);
    this.#wantsTurn = wanted;
  }

  async #extent(broker: Broker): Promise<Extent> {
    const seenSeq = this.#highestSeq;
    const info = await streamInfo(broker, this.#stream);
    if (info && info.created !== this.#created) await adoptBucket(broker, info, sessionBounds(broker.conf));
    else if (info?.cluster?.replicas && info.state.last_seq < seenSeq) {
      throw new Error(`a deposed leader of ${this.#stream} answered from the past`);
    }
    this.#created = info?.created;
    this.#highestSeq = info?.state.last_seq ?? 0;
    return info?.state ?? { first_seq: 0, last_seq: 0 };
  }

  /** Where a post stands, or 0 if it is gone. One that something else has overwritten is out of place. */
  async #revisionOf(broker: Broker, ordinal: number): Promise<number> {
    if (ordinal <= 0) return 0;
    const message = await findMessage(broker, this.#stream, {
      last_by_subj: this.#subject(postKey(ordinal)),
    });
    return message?.header.has(MESSAGE_ID) ? message.seq : 0;
  }

  async *#read(broker: Broker, keys: string, afterSeq: number, lastSeq: number): AsyncGenerator<Entry[]> {
    const span = { stream: this.#stream, subject: this.#subject(keys), afterSeq, lastSeq };
    for await (const messages of scan(broker, span)) {
      yield messages.map(({ subject, data }) => ({ key: this.#keyOf(subject), value: data }));
    }
  }

  async #readAll(broker: Broker, keys: string, afterSeq: number, lastSeq: number): Promise<Entry[]> {
    const batches: Entry[][] = [];
    for await (const entries of this.#read(broker, keys, afterSeq, lastSeq)) batches.push(entries);
    return batches.flat();
  }

  #subject(key: string): string {
    return subjectOf(this.#name, key);
  }

  #keyOf(subject: string): string {
    return subject.slice(this.#subject("").length);
  }
}
