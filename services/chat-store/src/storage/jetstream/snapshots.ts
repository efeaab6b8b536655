import type { Broker } from "@postroom/broker/exchange";
import { findMessage, type Stored, storedAt } from "@postroom/broker/jetstream/reads";
import { Refusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import type { DamagedRooms } from "../damaged-rooms.js";
import { StoredRoom } from "../layout/stored-room.js";
import { corrupt } from "../layout/table.js";
import type { Barrier } from "./barrier.js";
import { Heard } from "./heard.js";
import type { PageOwner } from "./page-owner.js";
import { PageTree } from "./page-tree.js";
import type { Pages } from "./pages.js";
import { decodeRecord, type LogRecord, type RecordContent } from "./record.js";
import type { Subjects } from "./subjects.js";

/** About what a room takes in memory beside its records. */
const ROOM_BYTES = 1024;

/** A room as of one record. */
export interface Snapshot {
  readonly last: LogRecord;
  /** The records whose commits are not yet in the room's tree, oldest first. `last` is the last of them. */
  readonly records: readonly LogRecord[];
  readonly bytes: number;
  /** Later snapshots share it until the next checkpoint, so it may have moved on from `last`. */
  readonly room: StoredRoom;
  /** A seq of the log at which `last` was certainly the room's newest record. */
  newestAtSeq: number;
  /** The same, on the word of one broker's answer. */
  saidNewestAtSeq: number;
  /** Until then its pages are sure to exist, even if a newer record has come without this replica hearing. */
  trustedUntilMs: number;
}

/** Loads each room from its newest record, and remembers it. */
export class Snapshots {
  readonly #subjects: Subjects;
  readonly #broker: Broker;
  readonly #barrier: Barrier;
  readonly #pages: Pages;
  readonly #damaged: DamagedRooms;
  readonly #trustMs: number;
  readonly #known: LRUCache<string, Snapshot>;
  readonly heard = new Heard();
  /** Loads under way, by the barrier that they followed (0 for none) and the room. */
  readonly #loading = new Map<string, Promise<Snapshot | undefined>>();
  /** The latest record of any room that this replica has written or read. */
  newest: LogRecord | undefined;

  constructor(
    broker: Broker,
    subjects: Subjects,
    barrier: Barrier,
    pages: Pages,
    damaged: DamagedRooms,
    conf: ChatConf,
  ) {
    this.#subjects = subjects;
    this.#damaged = damaged;
    this.#broker = broker;
    this.#barrier = barrier;
    this.#pages = pages;
    this.#trustMs = conf.page_keep_ms / 2;
    this.#known = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: ({ bytes }) => bytes + ROOM_BYTES,
    });
  }

  /** See ChatStorage.room. */
  async get(room: string, atLeast?: number): Promise<Snapshot | undefined> {
    if (atLeast !== undefined) {
      const known = this.trusted(room);
      if (known && known.last.commit.state.version >= atLeast) return known;
      const loaded = await this.#loadAfter(0, room);
      if (loaded && loaded.last.commit.state.version >= atLeast) return loaded;
    }
    return this.asOf(room, await this.#barrier.pass());
  }

  /** What is remembered of the room, unless there is reason to think it outdated. */
  trusted(room: string): Snapshot | undefined {
    const known = this.#known.get(room);
    return known && performance.now() < known.trustedUntilMs && known.last.seq >= this.heard.latest(room)
      ? known
      : undefined;
  }

  /** The room with every commit up to `barrierSeq`, which the barrier has just given. */
  async asOf(room: string, barrierSeq: number): Promise<Snapshot | undefined> {
    const known = this.#known.get(room);
    if (known && this.heard.provesQuiet(room, known.newestAtSeq, barrierSeq)) {
      known.newestAtSeq = Math.max(known.newestAtSeq, barrierSeq);
      known.trustedUntilMs = performance.now() + this.#trustMs;
      return known;
    }
    const loaded = await this.#loadAfter(barrierSeq, room);
    if (loaded && barrierSeq > loaded.saidNewestAtSeq) {
      // In a cluster a deposed leader may have answered, so an answer lasts only once a later one agrees.
      const sureSeq = this.#broker.clustered ? loaded.saidNewestAtSeq : barrierSeq;
      loaded.newestAtSeq = Math.max(loaded.newestAtSeq, sureSeq);
      loaded.saidNewestAtSeq = barrierSeq;
    }
    return loaded;
  }

  /** Remembers the room as of `last`, unless a later record is known. */
  adopt(room: string, earlier: readonly LogRecord[], last: LogRecord): Snapshot {
    const known = this.#known.get(room);
    if (known && known.last.seq >= last.seq) return known;
    if (last.seq > (this.newest?.seq ?? 0)) this.newest = last;
    const records = [...earlier, last];
    const snapshot = {
      last,
      records,
      bytes: records.reduce((sum, { size }) => sum + size, 0),
      room: (known && carriedOn(known, records)) ?? this.view(last, records),
      newestAtSeq: last.seq,
      saidNewestAtSeq: 0,
      trustedUntilMs: performance.now() + this.#trustMs,
    };
    this.#known.set(room, snapshot);
    return snapshot;
  }

  /** The tree that `base` names, with commits laid over it. */
  view(base: RecordContent, over: ReadonlyArray<Pick<LogRecord, "commit">>): StoredRoom {
    const { room: name, state } = base.commit;
    const room = new StoredRoom(
      name,
      this.tree(name, base.root),
      { state, greatestKey: base.greatestKey },
      this.#damaged.noteAndThrow,
    );
    for (const { commit } of over) room.apply(commit);
    return room;
  }

  /** A tree for reading. */
  tree(room: string, root: number): PageTree {
    return this.#tree(room, root, (page) => this.#pages.read(page));
  }

  /** Likewise, for a walk that should leave the cache as it is. */
  uncachedTree(room: string, root: number): PageTree {
    return this.#tree(room, root, (page) => this.#pages.readOnce(page));
  }

  /** A tree that can also be written to, for the record that `owner` names and for no other. */
  treeFor(owner: PageOwner, root: number): PageTree {
    return this.#tree(owner.room, root, (page) => this.#pages.read(page), owner);
  }

  /** Has each room checked against the broker before it is next used. */
  doubtAll(): void {
    for (const snapshot of this.#known.values()) snapshot.trustedUntilMs = 0;
  }

  #tree(room: string, root: number, find: Pages["read"], owner?: PageOwner): PageTree {
    const read = async (page: number): Promise<Buffer> =>
      (await find(page)) ??
      this.#missing(room, `page ${page} of ${this.#subjects.pageStream}`, (newest) => newest.root === root);
    const write = (bytes: Buffer): Promise<number> =>
      owner ? this.#pages.write(bytes, owner) : Promise.reject(new Error("this tree is for reading"));
    return new PageTree(room, { read, write, atHand: (page) => this.#pages.atHand(page) }, root);
  }

  #loadAfter(barrierSeq: number, room: string): Promise<Snapshot | undefined> {
    const key = `${barrierSeq} ${room}`;
    const loading =
      this.#loading.get(key) ??
      this.#load(room)
        .catch(this.#damaged.noteAndThrow)
        .finally(() => this.#loading.delete(key));
    this.#loading.set(key, loading);
    return loading;
  }

  async #load(room: string): Promise<Snapshot | undefined> {
    const stored = await this.#newestRecord(room);
    if (!stored) return undefined;
    const known = this.#known.get(room);
    if (known && known.last.seq >= stored.seq) {
      known.trustedUntilMs = performance.now() + this.#trustMs;
      return known;
    }
    const last = decodeRecord(room, stored);
    const read = async (seq: number): Promise<Stored> =>
      (await storedAt(this.#broker, this.#subjects.logStream, seq)) ??
      this.#missing(room, `record ${seq} of ${this.#subjects.logStream}`, ({ recent }) =>
        recent.includes(seq),
      );
    const earlier = last.recent.map(
      async (seq) => known?.records.find((held) => held.seq === seq) ?? decodeRecord(room, await read(seq)),
    );
    return this.adopt(room, await Promise.all(earlier), last);
  }

  #newestRecord(room: string): Promise<Stored | undefined> {
    const seqMin = Math.max(this.heard.latest(room), this.#known.get(room)?.last.seq ?? 0);
    return findMessage(
      this.#broker,
      this.#subjects.logStream,
      { last_by_subj: this.#subjects.room(room) },
      seqMin,
    );
  }

  /**
   * Refuses a read that needs a deleted page or record. Those are deleted in good order some time after a
   * checkpoint has replaced them, so it is damage only if the room's newest record still `needs` the same.
   */
  async #missing(room: string, what: string, needs: (newest: LogRecord) => boolean): Promise<never> {
    await this.#barrier.pass();
    const newest = await this.#newestRecord(room);
    if (newest && needs(decodeRecord(room, newest))) throw corrupt(room, `${what} is missing`);
    throw new Refusal("STORE_UNAVAILABLE", "the read was so slow that the room was rewritten under it", {
      room,
    });
  }
}

/** Brings a snapshot's view up to the last of `records`, unless a checkpoint has come between. */
function carriedOn(
  { last, records: applied, room }: Snapshot,
  records: readonly LogRecord[],
): StoredRoom | undefined {
  if (records[applied.length - 1]?.seq !== last.seq || records.at(-1)?.root !== last.root) return undefined;
  for (const { commit } of records.slice(applied.length)) room.apply(commit);
  return room;
}
