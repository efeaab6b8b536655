import { API_CODE, failedWith } from "@postroom/broker/error";
import { BatchWriter } from "@postroom/broker/jetstream/batch-writer";
import { createStream, findStream } from "@postroom/broker/jetstream/streams";
import type { Connection } from "@postroom/broker/link/connection";
import type { Turns } from "@postroom/broker/turns";
import type { BoardConf } from "../../conf.js";
import type { Progress } from "../../model/board.js";
import { Quota } from "../../model/quota.js";
import { TASK_PREFIX } from "../keys.js";
import {
  type Appended,
  type Creation,
  type Entry,
  NoRoomForSession,
  READ_PART_BYTES,
  type Sequel,
  type SessionRecord,
  type Slice,
  type Snapshot,
} from "../record.js";
import { makeAgeless } from "./ageing.js";
import { BucketReader, type Extent } from "./bucket-reader.js";
import type { HeadNotes } from "./head-notes.js";
import {
  AGELESS_NS,
  adoptBucket,
  bucketConfig,
  bucketOf,
  DELETION_HEADER,
  sessionSettings,
  streamOf,
  subjectOf,
  tokenOf,
  trustMs,
} from "./layout.js";
import { Lease, readNote, settledNote } from "./lease.js";
import { retireNow } from "./retirement.js";

/** The most entries that `create` writes between two renewals of its lease. */
const CREATION_PART_ENTRIES = 128;

/** What all buckets share. */
export interface Shared {
  readonly conf: BoardConf;
  readonly headNotes: HeadNotes;
  readonly turns: Turns;
  /** Throws while JetStream is known to be away. */
  connection(): Promise<Connection>;
}

/** One session's KV bucket. A revision is a seq of the bucket's stream. */
export class Bucket implements SessionRecord {
  readonly #shared: Shared;
  readonly #session: string;
  readonly #token: string;
  readonly #name: string;
  readonly #stream: string;
  #reader: BucketReader;
  #writer: BatchWriter;
  /** When the bucket was made, or undefined while there is none. */
  #created: string | undefined;
  #highestSeq = 0;
  /** As it was last seen. */
  #isAgeless = false;
  /** The seq of the session's lease note when the record was last read whole. */
  #noteSeq = 0;
  /** The note has changed since, so the revisions that were read may be those of a bucket that is gone. */
  #isOutdated = false;
  /** When the last write that this process stored was sent. */
  #wroteMs = Number.NEGATIVE_INFINITY;

  constructor(shared: Shared, session: string) {
    this.#shared = shared;
    this.#session = session;
    this.#token = tokenOf(session);
    this.#name = bucketOf(session);
    this.#stream = streamOf(this.#name);
    this.#reader = new BucketReader(shared.conf, this.#name);
    this.#writer = new BatchWriter(this.#stream);
  }

  async restore(): Promise<Snapshot> {
    const connection = await this.#shared.connection();
    const note = await settledNote(connection, this.#session);
    [this.#noteSeq, this.#isOutdated] = [note.seq, false];
    const { last_seq: revision, bytes } = await this.#extent(connection);
    await this.#checkNote(connection);
    if (this.#isOutdated) return this.restore();
    this.#reader = new BucketReader(this.#shared.conf, this.#name);
    const standing = await this.#reader.standing(connection, revision);
    const newest = await this.#reader.newestOrdinal(connection, revision);
    const usedOrdinalMax =
      newest ??
      (standing.length > 0
        ? 0
        : await this.#shared.headNotes.usedOrdinalMax(connection, this.#session, revision, note.head));
    const postsAfter = (ordinal: number): AsyncGenerator<readonly Entry[]> =>
      this.#reader.postsAfter(connection, ordinal, revision);
    return { standing, postsAfter, revision, bytes, usedOrdinalMax, deletion: note.deletion };
  }

  async since(revision: number): Promise<Sequel | undefined> {
    const connection = await this.#shared.connection();
    const created = this.#created;
    const askedMs = performance.now();
    const extent = await this.#extent(connection);
    const { first_seq, last_seq } = extent;
    if (this.#created !== created) await this.#checkNote(connection);
    if (this.#isOutdated || last_seq < revision || first_seq > revision + 1) return undefined;
    const floor = await this.#reader.floor(connection, extent);
    const parts = this.#untilReplaced(this.#reader.slices(connection, ">", revision, last_seq), askedMs);
    return { parts, revision: last_seq, floor };
  }

  async wasReplaced(): Promise<boolean> {
    await this.#checkNote(await this.#shared.connection());
    return this.#isOutdated;
  }

  async entriesAt(keys: readonly string[]): Promise<Entry[]> {
    const connection = await this.#shared.connection();
    return this.#created === undefined ? [] : this.#reader.entriesAt(connection, keys);
  }

  async *postsAfter(ordinal: number): AsyncGenerator<readonly Entry[]> {
    const connection = await this.#shared.connection();
    const { last_seq } = await this.#extent(connection);
    yield* this.#reader.postsAfter(connection, ordinal, last_seq);
  }

  async append(revision: number, entries: readonly Entry[], head: number): Promise<Appended> {
    const { conf, headNotes, turns } = this.#shared;
    await turns.giveWay(this.#token);
    const connection = await this.#shared.connection();
    const sentMs = performance.now();
    if (sentMs - this.#wroteMs > trustMs(conf)) await this.#checkNote(connection);
    if (this.#isOutdated) return { count: 0, revision };
    this.#created ??= await this.#createStream(connection);
    // One by one, a large batch takes so long that a waiting rival would use up its attempts.
    const rivalWaits = (): boolean => turns.rivalWaits(this.#token);
    const count = await this.#write(connection, revision, entries, rivalWaits).catch(
      async (error: unknown) => {
        if (!failedWith(error, "unheard", API_CODE.noStream)) throw error;
        await this.#checkNote(connection);
        if (this.#isOutdated) return 0;
        throw error;
      },
    );
    if (count > 0) {
      this.#wroteMs = sentMs;
      this.#highestSeq = revision + count;
      headNotes.note(this.#session, { head, revision: revision + count });
      turns.announceWrite(this.#token);
    }
    return { count, revision: revision + count };
  }

  /**
   * The lease marks the bucket for deletion until it is full, so a replica that dies leaves no half session.
   */
  async create(entries: readonly Entry[], head: number): Promise<Creation> {
    const connection = await this.#shared.connection();
    const lease = await Lease.take(connection, this.#session);
    this.#isOutdated = true;
    this.#isAgeless = false;
    this.#writer = new BatchWriter(this.#stream);
    try {
      await this.#createStream(connection);
      if (!(await lease.fence(0))) return "exists";
      await lease.update({ doomed: true });
      for (let written = 0; written < entries.length; ) {
        const quota = new Quota(CREATION_PART_ENTRIES, READ_PART_BYTES);
        const part = quota.takeFrom(entries, written, ({ value }) => value.length);
        await lease.keep();
        if ((await this.#write(connection, 1 + written, part)) < part.length)
          throw new Error("another replica wrote to the bucket");
        written += part.length;
      }
      // A full bucket drops its oldest entries. Seq 1 is the fence, so losing any later one is losing data.
      if ((await this.#extent(connection)).first_seq > 2) return "too-large";
      await lease.update({ head, doomed: false });
      return "created";
    } finally {
      await lease.end();
      this.#shared.turns.announceWrite(this.#token);
    }
  }

  async remove(known: Progress): Promise<boolean> {
    const { conf, turns } = this.#shared;
    const connection = await this.#shared.connection();
    return retireNow(connection, conf, this.#session, known, () => turns.ask(this.#token)).finally(() =>
      turns.announceWrite(this.#token),
    );
  }

  wantTurn(wanted: boolean): void {
    if (wanted) this.#shared.turns.ask(this.#token);
    else this.#shared.turns.finish(this.#token);
  }

  /** A read that is slow enough could go on in the next bucket of this name. `seenMs` is when this one was seen. */
  async *#untilReplaced(slices: AsyncIterable<Slice>, seenMs: number): AsyncGenerator<Slice> {
    for await (const slice of slices) {
      if (performance.now() - seenMs > trustMs(this.#shared.conf) && (await this.wasReplaced())) return;
      yield slice;
    }
  }

  async #write(
    connection: Connection,
    revision: number,
    entries: readonly Entry[],
    rivalWaits?: () => boolean,
  ): Promise<number> {
    if (!this.#isAgeless && entries.some(({ key }) => key.startsWith(TASK_PREFIX))) {
      await makeAgeless(connection, this.#name);
      this.#isAgeless = true;
    }
    const messages = entries.map(({ key, value, deleted }) => ({
      subject: subjectOf(this.#name, key),
      data: value,
      ...(deleted && { headers: { [DELETION_HEADER]: "DEL" } }),
    }));
    return this.#writer.write(connection, revision, messages, rivalWaits);
  }

  async #createStream(connection: Connection): Promise<string> {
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
    this.#isAgeless = info?.config.max_age === AGELESS_NS;
    this.#highestSeq = info?.state.last_seq ?? 0;
    return info?.state ?? { first_seq: 0, last_seq: 0, bytes: 0 };
  }

  async #checkNote(connection: Connection): Promise<void> {
    if ((await readNote(connection, this.#session)).seq !== this.#noteSeq) this.#isOutdated = true;
  }
}
