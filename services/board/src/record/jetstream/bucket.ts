import { API_CODE, failedWith } from "@postroom/broker/error";
import { BatchWriter } from "@postroom/broker/jetstream/batch-writer";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { scan } from "@postroom/broker/jetstream/scan";
import { createStream, findStream, type StreamInfo } from "@postroom/broker/jetstream/streams";
import { MESSAGE_ID } from "@postroom/broker/jetstream/writes";
import type { Connection } from "@postroom/broker/link/connection";
import type { Turns } from "@postroom/broker/turns";
import type { BoardConf } from "../../conf.js";
import { ordinalOf, PANE_PREFIX, POST_PREFIX, postKey } from "../keys.js";
import {
  type Appended,
  type Entry,
  NoRoomForSession,
  type SessionRecord,
  type Slice,
  type Snapshot,
} from "../record.js";
import type { HeadNotes } from "./head-notes.js";
import {
  adoptBucket,
  bucketConfig,
  bucketOf,
  sessionSettings,
  streamOf,
  subjectOf,
  tokenOf,
} from "./layout.js";

/** What all buckets share. */
export interface Shared {
  readonly conf: BoardConf;
  readonly headNotes: HeadNotes;
  readonly turns: Turns;
  /** Throws while JetStream is known to be away. */
  connection(): Promise<Connection>;
}

type Extent = Pick<StreamInfo["state"], "first_seq" | "last_seq">;

/** One session's KV bucket. A revision is a seq of the bucket's stream. */
export class Bucket implements SessionRecord {
  readonly #shared: Shared;
  readonly #session: string;
  readonly #token: string;
  readonly #name: string;
  readonly #stream: string;
  #writer: BatchWriter;
  /** When the bucket was made, or undefined while there is none. */
  #created: string | undefined;
  #highestSeq = 0;

  constructor(shared: Shared, session: string) {
    this.#shared = shared;
    this.#session = session;
    this.#token = tokenOf(session);
    this.#name = bucketOf(session);
    this.#stream = streamOf(this.#name);
    this.#writer = new BatchWriter(this.#stream);
  }

  async restore(newest: number): Promise<Snapshot> {
    const connection = await this.#shared.connection();
    const { last_seq: revision } = await this.#extent(connection);
    if (revision === 0) return { entries: [], revision, usedOrdinalMax: 0 };
    const last = await findMessage(connection, this.#stream, {
      last_by_subj: this.#subject(`${POST_PREFIX}*`),
    });
    const head = (last && ordinalOf(this.#keyOf(last.subject))) ?? 0;
    const start = Math.min(await this.#revisionOf(connection, head - newest), revision);
    const [panes, rest] = await Promise.all([
      this.#readAll(connection, `${PANE_PREFIX}*`, 0, start),
      this.#readAll(connection, ">", start, revision),
    ]);
    const entries = [...panes, ...rest];
    const usedOrdinalMax =
      entries.length > 0
        ? 0
        : await this.#shared.headNotes.usedOrdinalMax(connection, this.#session, revision);
    return { entries, revision, usedOrdinalMax };
  }

  async since(revision: number): Promise<Slice | undefined> {
    const connection = await this.#shared.connection();
    const { first_seq, last_seq } = await this.#extent(connection);
    if (last_seq === revision) return { entries: [], revision };
    if (last_seq < revision || first_seq > revision + 1) return undefined;
    return { entries: await this.#readAll(connection, ">", revision, last_seq), revision: last_seq };
  }

  async *postsAfter(ordinal: number): AsyncGenerator<Entry[]> {
    const connection = await this.#shared.connection();
    const { last_seq } = await this.#extent(connection);
    if (last_seq === 0) return;
    yield* this.#read(connection, `${POST_PREFIX}*`, await this.#revisionOf(connection, ordinal), last_seq);
  }

  async append(revision: number, entries: readonly Entry[], head: number): Promise<Appended> {
    const { headNotes, turns } = this.#shared;
    await turns.giveWay(this.#token);
    const connection = await this.#shared.connection();
    this.#created ??= await this.#create(connection);
    const messages = entries.map(({ key, value, deleted }) => ({
      subject: this.#subject(key),
      data: value,
      ...(deleted && { headers: { "KV-Operation": "DEL" } }),
    }));
    const count = await this.#writer.write(connection, revision, messages);
    if (count > 0) {
      this.#highestSeq = revision + count;
      headNotes.note(this.#session, { head, revision: revision + count });
      turns.announceWrite(this.#token);
    }
    return { count, revision: revision + count };
  }

  wantTurn(wanted: boolean): void {
    if (wanted) this.#shared.turns.ask(this.#token);
    else this.#shared.turns.finish(this.#token);
  }

  async #create(connection: Connection): Promise<string> {
    try {
      return (await createStream(connection, bucketConfig(this.#name, sessionSettings(this.#shared.conf))))
        .created;
    } catch (error) {
      throw failedWith(error, "storageFull", API_CODE.maxBytesTooHigh)
        ? new NoRoomForSession(error.detail)
        : error;
    }
  }

  async #extent(connection: Connection): Promise<Extent> {
    const seenSeq = this.#highestSeq;
    const info = await findStream(connection, this.#stream);
    if (info?.created !== this.#created) {
      this.#writer = new BatchWriter(this.#stream);
      if (info) await adoptBucket(connection, info, sessionSettings(this.#shared.conf));
    } else if (info?.cluster?.replicas && info.state.last_seq < seenSeq) {
      throw new Error(`a deposed leader of ${this.#stream} answered from the past`);
    }
    this.#created = info?.created;
    this.#highestSeq = info?.state.last_seq ?? 0;
    return info?.state ?? { first_seq: 0, last_seq: 0 };
  }

  /** The revision of a post. It is 0 if the post is gone, or if something else has written under its key. */
  async #revisionOf(connection: Connection, ordinal: number): Promise<number> {
    if (ordinal <= 0) return 0;
    const message = await findMessage(connection, this.#stream, {
      last_by_subj: this.#subject(postKey(ordinal)),
    });
    return message?.hasHeader(MESSAGE_ID) ? message.seq : 0;
  }

  async *#read(
    connection: Connection,
    keys: string,
    afterSeq: number,
    lastSeq: number,
  ): AsyncGenerator<Entry[]> {
    const { batch_entries_max, batch_bytes_max } = this.#shared.conf;
    const span = { stream: this.#stream, subject: this.#subject(keys), afterSeq, lastSeq };
    for await (const messages of scan(connection, span, {
      messages: batch_entries_max,
      bytes: batch_bytes_max,
    })) {
      yield messages.map(({ subject, data }) => ({ key: this.#keyOf(subject), value: data }));
    }
  }

  async #readAll(connection: Connection, keys: string, afterSeq: number, lastSeq: number): Promise<Entry[]> {
    const batches: Entry[][] = [];
    for await (const entries of this.#read(connection, keys, afterSeq, lastSeq)) batches.push(entries);
    return batches.flat();
  }

  #subject(key: string): string {
    return subjectOf(this.#name, key);
  }

  #keyOf(subject: string): string {
    return subject.slice(this.#subject("").length);
  }
}
