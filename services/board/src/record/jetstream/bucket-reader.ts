import { findMessage, storedSubjects } from "@postroom/broker/jetstream/reads";
import { scan } from "@postroom/broker/jetstream/scan";
import type { StreamInfo } from "@postroom/broker/jetstream/streams";
import { MESSAGE_ID } from "@postroom/broker/jetstream/writes";
import type { Connection } from "@postroom/broker/link/connection";
import type { BoardConf } from "../../conf.js";
import { EVENT_PREFIX, ordinalOf, POST_PREFIX, postKey, STANDING_PREFIXES } from "../keys.js";
import { type Entry, READ_PART_BYTES, type Slice } from "../record.js";
import { streamOf, subjectOf } from "./layout.js";
import { FENCE_KEY } from "./lease.js";

export type Extent = Pick<StreamInfo["state"], "first_seq" | "last_seq" | "bytes">;

/** Reads the entries of a session's bucket. A bucket that is made anew needs a new reader. */
export class BucketReader {
  readonly #conf: BoardConf;
  readonly #name: string;
  readonly #stream: string;
  #floor = { firstSeq: -1, ordinal: 0 };

  constructor(conf: BoardConf, bucket: string) {
    this.#conf = conf;
    this.#name = bucket;
    this.#stream = streamOf(bucket);
  }

  /** The ordinal of the post that was written last. Undefined if there is none, and 0 if it is past `revision`. */
  async newestOrdinal(connection: Connection, revision: number): Promise<number | undefined> {
    if (revision === 0) return undefined;
    const last = await findMessage(connection, this.#stream, {
      last_by_subj: this.#subject(`${POST_PREFIX}*`),
    });
    return last && (last.seq > revision ? 0 : ordinalOf(this.#keyOf(last.subject)));
  }

  /** The ordinal of the oldest post. It is looked up only when the bucket has dropped something. */
  async floor(connection: Connection, { first_seq: firstSeq, last_seq, bytes }: Extent): Promise<number> {
    if (bytes === 0) return Number.POSITIVE_INFINITY;
    if (firstSeq !== this.#floor.firstSeq) {
      const selector = { seq: firstSeq, next_by_subj: this.#subject(`${POST_PREFIX}*`) };
      const oldest = await findMessage(connection, this.#stream, selector);
      if (!oldest) {
        // "No such message" may come from a broker that lags. This asks one that has reached `last_seq`.
        const left = await storedSubjects(connection, this.#stream, selector.next_by_subj, last_seq);
        return left.length > 0 ? 0 : Number.POSITIVE_INFINITY;
      }
      this.#floor = { firstSeq, ordinal: ordinalOf(this.#keyOf(oldest.subject)) ?? 0 };
    }
    return this.#floor.ordinal;
  }

  /** The entries up to `revision` of panes, agents, claims, tasks and the stored index, and the newest event. */
  async standing(connection: Connection, revision: number): Promise<Entry[]> {
    const found: Array<readonly Entry[]> = [];
    const read = async (prefix: string): Promise<void> => {
      for await (const { entries } of this.slices(connection, `${prefix}*`, 0, revision)) found.push(entries);
    };
    const [event] = await Promise.all([
      revision > 0 ? this.#find(connection, `${EVENT_PREFIX}*`) : undefined,
      ...STANDING_PREFIXES.map(read),
    ]);
    return [...found.flat(), ...(event && event.seq <= revision ? [this.#entryOf(event)] : [])];
  }

  async entriesAt(connection: Connection, keys: readonly string[]): Promise<Entry[]> {
    const found = await Promise.all(keys.map((key) => this.#find(connection, key)));
    return found.flatMap((message) => (message ? this.#entryOf(message) : []));
  }

  #find(connection: Connection, key: string): ReturnType<typeof findMessage> {
    return findMessage(connection, this.#stream, { last_by_subj: this.#subject(key) });
  }

  /** The posts past an ordinal, up to `revision`. If that post is not found, it starts from the oldest. */
  async *postsAfter(
    connection: Connection,
    ordinal: number,
    revision: number,
  ): AsyncGenerator<readonly Entry[]> {
    if (revision === 0) return;
    const start = Math.min(await this.#revisionOf(connection, ordinal), revision);
    for await (const { entries } of this.slices(connection, `${POST_PREFIX}*`, start, revision))
      yield entries;
  }

  /** The revision of a post. It is 0 if the post is gone, or if something else has written under its key. */
  async #revisionOf(connection: Connection, ordinal: number): Promise<number> {
    if (ordinal <= 0) return 0;
    const message = await this.#find(connection, postKey(ordinal));
    return message?.header(MESSAGE_ID) === undefined ? 0 : message.seq;
  }

  async *slices(
    connection: Connection,
    keys: string,
    afterSeq: number,
    lastSeq: number,
  ): AsyncGenerator<Slice> {
    const { batch_entries_max } = this.#conf;
    const span = { stream: this.#stream, subject: this.#subject(keys), afterSeq, lastSeq };
    for await (const messages of scan(connection, span, {
      messages: batch_entries_max,
      bytes: READ_PART_BYTES,
    })) {
      const last = messages.at(-1);
      const entries = messages.map((message) => this.#entryOf(message));
      // A fence means that a replica is deleting or filling the bucket. Only a restore, which waits for that
      // to end, may read on.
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
