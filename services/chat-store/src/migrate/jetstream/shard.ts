import { randomUUID } from "node:crypto";
import type { Broker } from "@postroom/broker/exchange";
import { findMessage, type Stored, storedAt, storedSubjects } from "@postroom/broker/jetstream/reads";
import { LRUCache } from "lru-cache";
import { corrupt } from "../../storage/damage.js";
import { decodeBatch } from "../../storage/embedded/layout/batch.js";
import type { Commit } from "../../storage/embedded/layout/commit.js";
import { type Table, unseal } from "../../storage/embedded/layout/table.js";
import { PageTree } from "./page-tree.js";

const RECORD_LABEL = "log record";
const CACHE_BYTES_MAX = 64 * 1024 * 1024;

/** Shared by all shards, so that their number does not add to the memory. The context reads a missing page. */
const pages = new LRUCache<string, Buffer, () => Promise<Stored | undefined>>({
  maxSize: CACHE_BYTES_MAX,
  sizeCalculation: (bytes) => bytes.length + 1,
  ignoreFetchAbort: true,
  fetchMethod: async (_key, _stale, { context: read }) => (await read())?.data,
});

/** One message on a room's subject. The newest is all that is needed to find the whole room. */
interface LogRecord {
  /** The first page of the room's table. */
  readonly root: number;
  readonly greatestKey: string;
  /** The stream seqs of the earlier records whose commits the table lacks, oldest first. */
  readonly recent: readonly number[];
  readonly commit: Commit;
}

/** A room as it is stored: a table, and the commits that are laid over it. */
export interface RoomParts {
  readonly table: Table;
  readonly greatestKey: string;
  readonly earlier: readonly Commit[];
  readonly last: Commit;
}

/**
 * A pair of streams that holds some of the rooms, each one whole. The log has a subject for each room and, in
 * shard 0, for each member's list of devices. The other stream holds the pages of the rooms' tables.
 */
export class Shard {
  readonly logStream: string;
  readonly pageStream: string;
  readonly #id = randomUUID();
  readonly #broker: Broker;
  readonly #subjectRoot: string;

  /** The names of shard 0 carry no number. */
  constructor(broker: Broker, index: number) {
    const suffix = index === 0 ? "" : `-${index}`;
    this.logStream = `postroom-chat-log${suffix}`;
    this.pageStream = `postroom-chat-pages${suffix}`;
    this.#broker = broker;
    this.#subjectRoot = index === 0 ? "postroom.chat.log" : `postroom.chat.${index}.log`;
  }

  /** The rooms, or the members, that have a subject in the log. The broker has no way to list a part of them. */
  async names(kind: "room" | "devices"): Promise<string[]> {
    const prefix = `${this.#subjectRoot}.${kind}.`;
    const subjects = await storedSubjects(this.#broker, this.logStream, `${prefix}*`, 0);
    return subjects.map((subject) => Buffer.from(subject.slice(prefix.length), "base64url").toString());
  }

  async newest(kind: "room" | "devices", name: string): Promise<Buffer | undefined> {
    const subject = `${this.#subjectRoot}.${kind}.${Buffer.from(name).toString("base64url")}`;
    return (await findMessage(this.#broker, this.logStream, { last_by_subj: subject }))?.data;
  }

  async partsOf(room: string): Promise<RoomParts | undefined> {
    const newest = await this.newest("room", room);
    if (!newest) return undefined;
    const { root, greatestKey, recent, commit: last } = decodeRecord(room, newest);
    const earlier = recent.map(async (seq) => {
      const stored = await storedAt(this.#broker, this.logStream, seq);
      if (!stored) throw corrupt(room, `record ${seq} of ${this.logStream} is missing`);
      return decodeRecord(room, stored.data).commit;
    });
    const table = new PageTree(room, root, async (page) => {
      const bytes = await pages.fetch(`${this.#id} ${page}`, {
        context: () => storedAt(this.#broker, this.pageStream, page),
      });
      if (!bytes) throw corrupt(room, `page ${page} of ${this.pageStream} is missing`);
      return bytes;
    });
    return { table, greatestKey, earlier: await Promise.all(earlier), last };
  }
}

/** size of the header (4) | the sealed header as JSON | a batch of one commit */
function decodeRecord(room: string, data: Buffer): LogRecord {
  const batchAt = data.length < 4 ? 0 : 4 + data.readUInt32LE();
  const header = JSON.parse(unseal(room, { key: RECORD_LABEL, value: data.subarray(4, batchAt) }).toString());
  const commit = decodeBatch(data.subarray(batchAt), 0)?.commits[0];
  if (commit?.room !== room) throw corrupt(room, "a record of the log is damaged");
  return { ...header, commit };
}
