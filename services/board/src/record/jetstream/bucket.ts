import { API_CODE, failedWith } from "@postroom/broker/error";
import { BatchWriter } from "@postroom/broker/jetstream/batch-writer";
import { findMessage, storedSubjects } from "@postroom/broker/jetstream/reads";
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
  READ_PART_BYTES,
  type Sequel,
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
import { FENCE_KEY, lastRetirement, settledRetirement } from "./retirement.js";

/** What all buckets share. */
export interface Shared {
  readonly conf: BoardConf;
  readonly headNotes: HeadNotes;
  readonly turns: Turns;
  /** Throws while JetStream is known to be away. */
  connection(): Promise<Connection>;
}

type Extent = Pick<StreamInfo["state"], "first_seq" | "last_seq" | "bytes">;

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
  /** The seq of the session's retirement note when the record was last read whole. */
  #retirementSeq = 0;
  /** The note has changed since, so the revisions that were read may be those of a bucket that is gone. */
  #isOutdated = false;
  /** When the last write that this process stored was sent. */
  #wroteMs = Number.NEGATIVE_INFINITY;
  #floor = { firstSeq: -1, ordinal: 0 };

  constructor(shared: Shared, session: string) {
    this.#shared = shared;
    this.#session = session;
    this.#token = tokenOf(session);
    this.#name = bucketOf(session);
    this.#stream = streamOf(this.#name);
    this.#writer = new BatchWriter(this.#stream);
  }

  async restore(): Promise<Snapshot> {
    const connection = await this.#shared.connection();
    const retirement = await settledRetirement(connection, this.#session);
    [this.#retirementSeq, this.#isOutdated] = [retirement.seq, false];
    const { last_seq: revision } = await this.#extent(connection);
    await this.#checkRetirement(connection);
    if (this.#isOutdated) return this.restore();
    this.#floor = { firstSeq: -1, ordinal: 0 };
    const panes: Entry[] = [];
    for await (const { entries } of this.#read(connection, `${PANE_PREFIX}*`, 0, revision))
      panes.push(...entries);
    const newest = await this.#newestOrdinal(connection, revision);
    const usedOrdinalMax =
      newest ??
      (panes.length > 0
        ? 0
        : await this.#shared.headNotes.usedOrdinalMax(connection, this.#session, revision, retirement.head));
    const posts = entriesOf(this.#read(connection, `${POST_PREFIX}*`, 0, revision));
    return { panes, posts, revision, usedOrdinalMax };
  }

  async since(revision: number): Promise<Sequel | undefined> {
    const connection = await this.#shared.connection();
    const created = this.#created;
    const extent = await this.#extent(connection);
    const { first_seq, last_seq } = extent;
    if (this.#created !== created) await this.#checkRetirement(connection);
    if (this.#isOutdated || last_seq < revision || first_seq > revision + 1) return undefined;
    const floor = await this.#floorOf(connection, extent);
    return { parts: this.#read(connection, ">", revision, last_seq), revision: last_seq, floor };
  }

  async postsAt(ordinals: readonly number[]): Promise<Entry[]> {
    const connection = await this.#shared.connection();
    if (this.#created === undefined) return [];
    const found = await Promise.all(ordinals.map((ordinal) => this.#findPost(connection, ordinal)));
    return found.flatMap((message) => (message ? this.#entryOf(message) : []));
  }

  async *postsAfter(ordinal: number): AsyncGenerator<readonly Entry[]> {
    const connection = await this.#shared.connection();
    const { last_seq } = await this.#extent(connection);
    if (last_seq === 0) return;
    const start = await this.#revisionOf(connection, ordinal);
    yield* entriesOf(this.#read(connection, `${POST_PREFIX}*`, start, last_seq));
  }

  async append(revision: number, entries: readonly Entry[], head: number): Promise<Appended> {
    const { conf, headNotes, turns } = this.#shared;
    await turns.giveWay(this.#token);
    const connection = await this.#shared.connection();
    const sentMs = performance.now();
    // Only a bucket whose entries have all expired is retired, so a recent write shows that this one is not.
    if (sentMs - this.#wroteMs > (conf.retention_seconds * 1000) / 2) await this.#checkRetirement(connection);
    if (this.#isOutdated) return { count: 0, revision };
    this.#created ??= await this.#create(connection);
    const messages = entries.map(({ key, value, deleted }) => ({
      subject: this.#subject(key),
      data: value,
      ...(deleted && { headers: { "KV-Operation": "DEL" } }),
    }));
    const count = await this.#writer.write(connection, revision, messages).catch(async (error: unknown) => {
      if (!failedWith(error, "unheard", API_CODE.noStream)) throw error;
      await this.#checkRetirement(connection);
      if (this.#isOutdated) return 0;
      throw error;
    });
    if (count > 0) {
      this.#wroteMs = sentMs;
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
    return info?.state ?? { first_seq: 0, last_seq: 0, bytes: 0 };
  }

  async #checkRetirement(connection: Connection): Promise<void> {
    if ((await lastRetirement(connection, this.#session)).seq !== this.#retirementSeq)
      this.#isOutdated = true;
  }

  /** The ordinal of the post that was written last. Undefined if there is none, and 0 if it is past `revision`. */
  async #newestOrdinal(connection: Connection, revision: number): Promise<number | undefined> {
    if (revision === 0) return undefined;
    const last = await findMessage(connection, this.#stream, {
      last_by_subj: this.#subject(`${POST_PREFIX}*`),
    });
    return last && (last.seq > revision ? 0 : ordinalOf(this.#keyOf(last.subject)));
  }

  /** The ordinal of the oldest post. It is looked up only when the bucket has dropped something. */
  async #floorOf(connection: Connection, { first_seq: firstSeq, last_seq, bytes }: Extent): Promise<number> {
    if (bytes === 0) return Number.POSITIVE_INFINITY;
    if (firstSeq !== this.#floor.firstSeq) {
      const selector = { seq: firstSeq, next_by_subj: this.#subject(`${POST_PREFIX}*`) };
      const oldest = await findMessage(connection, this.#stream, selector);
      if (!oldest) {
        // A broker that lags also says that there is none, so one that is known not to lag is asked.
        const left = await storedSubjects(connection, this.#stream, selector.next_by_subj, last_seq);
        return left.length > 0 ? 0 : Number.POSITIVE_INFINITY;
      }
      this.#floor = { firstSeq, ordinal: ordinalOf(this.#keyOf(oldest.subject)) ?? 0 };
    }
    return this.#floor.ordinal;
  }

  #findPost(connection: Connection, ordinal: number): ReturnType<typeof findMessage> {
    return findMessage(connection, this.#stream, { last_by_subj: this.#subject(postKey(ordinal)) });
  }

  /** The revision of a post. It is 0 if the post is gone, or if something else has written under its key. */
  async #revisionOf(connection: Connection, ordinal: number): Promise<number> {
    if (ordinal <= 0) return 0;
    const message = await this.#findPost(connection, ordinal);
    return message?.hasHeader(MESSAGE_ID) ? message.seq : 0;
  }

  async *#read(
    connection: Connection,
    keys: string,
    afterSeq: number,
    lastSeq: number,
  ): AsyncGenerator<Slice> {
    const { batch_entries_max } = this.#shared.conf;
    const span = { stream: this.#stream, subject: this.#subject(keys), afterSeq, lastSeq };
    for await (const messages of scan(connection, span, {
      messages: batch_entries_max,
      bytes: READ_PART_BYTES,
    })) {
      const last = messages.at(-1);
      const entries = messages.map((message) => this.#entryOf(message));
      // What lies behind a fence can be read only by a restore, which waits for the retirement to end.
      if (entries.some(({ key }) => key === FENCE_KEY)) return;
      if (last) yield { entries, revision: last.seq };
    }
  }

  #entryOf({ subject, data }: { subject: string; data: Uint8Array }): Entry {
    return { key: this.#keyOf(subject), value: data };
  }

  #subject(key: string): string {
    return subjectOf(this.#name, key);
  }

  #keyOf(subject: string): string {
    return subject.slice(this.#subject("").length);
  }
}

async function* entriesOf(slices: AsyncIterable<Slice>): AsyncGenerator<readonly Entry[]> {
  for await (const { entries } of slices) yield entries;
}
