import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import { StoredRoom } from "../layout/stored-room.js";
import type { JetStreamApi } from "./api.js";
import type { Barrier } from "./barrier.js";
import { PageTree } from "./page-tree.js";
import type { PageStore } from "./pages.js";
import { decodeRecord, type LogRecord } from "./record.js";
import { LOG_STREAM, roomSubject } from "./subjects.js";

/** About what a room takes in memory beside its records. */
const ROOM_BYTES = 1024;
const HEARD_ROOMS_MAX = 16_384;

/** A room as of one record. */
export interface Head {
  readonly last: LogRecord;
  /** `last`, after the records that it lists as recent. */
  readonly records: readonly LogRecord[];
  readonly bytes: number;
  readonly room: StoredRoom;
  /** Until then its pages are sure to exist, even if it has been outdated without this replica hearing. */
  trustedUntilMs: number;
}

/** Finds the newest record of each room, and remembers it. */
export class Heads {
  readonly #api: JetStreamApi;
  readonly #barrier: Barrier;
  readonly #pages: PageStore;
  readonly #trustMs: number;
  readonly #known: LRUCache<string, Head>;
  /** The stream seq of each room's newest record, as far as the feed has told. */
  readonly #heard = new LRUCache<string, number>({ max: HEARD_ROOMS_MAX });
  /** Loads under way, by the barrier that they followed (0 for none) and the room. */
  readonly #loading = new Map<string, Promise<Head | undefined>>();

  constructor(api: JetStreamApi, barrier: Barrier, pages: PageStore, conf: ChatConf) {
    this.#api = api;
    this.#barrier = barrier;
    this.#pages = pages;
    this.#trustMs = conf.page_keep_ms / 2;
    this.#known = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: ({ bytes }) => bytes + ROOM_BYTES,
    });
  }

  /** See ChatStorage.room. */
  async get(room: string, atLeast?: number): Promise<Head | undefined> {
    if (atLeast !== undefined) {
      const known = this.#known.get(room);
      if (known && this.#trusts(known) && known.room.state.version >= atLeast) return known;
      const loaded = await this.#loadAfter(0, room);
      if (loaded && loaded.room.state.version >= atLeast) return loaded;
    }
    return this.#loadAfter(await this.#barrier.pass(), room);
  }

  /** Takes the last of `records` as the room's head, unless a later one is known. */
  adopt(room: string, records: readonly LogRecord[], last: LogRecord): Head {
    const known = this.#known.get(room);
    if (known && known.last.seq >= last.seq) return known;
    const all = [...records, last];
    const bytes = all.reduce((sum, { size }) => sum + size, 0);
    const head = {
      last,
      records: all,
      bytes,
      room: this.view(last, all),
      trustedUntilMs: performance.now() + this.#trustMs,
    };
    this.#known.set(room, head);
    return head;
  }

  /** The table that `base` names, with commits laid over it. */
  view(
    base: Pick<LogRecord, "root" | "greatestKey" | "commit">,
    over: ReadonlyArray<Pick<LogRecord, "commit">>,
  ): StoredRoom {
    const { room: name, state } = base.commit;
    const room = new StoredRoom(name, new PageTree(name, this.#pages, base.root), {
      state,
      greatestKey: base.greatestKey,
    });
    for (const { commit } of over) room.apply(commit);
    return room;
  }

  heardOf(room: string, seq: number): void {
    if (seq > (this.#heard.get(room) ?? 0)) this.#heard.set(room, seq);
  }

  /** Has each room checked against the broker before it is next used. */
  doubtAll(): void {
    for (const head of this.#known.values()) head.trustedUntilMs = 0;
  }

  #trusts({ last, room, trustedUntilMs }: Head): boolean {
    return performance.now() < trustedUntilMs && last.seq >= (this.#heard.get(room.name) ?? 0);
  }

  #loadAfter(barrierSeq: number, room: string): Promise<Head | undefined> {
    const key = `${barrierSeq} ${room}`;
    const loading = this.#loading.get(key) ?? this.#load(room).finally(() => this.#loading.delete(key));
    this.#loading.set(key, loading);
    return loading;
  }

  async #load(room: string): Promise<Head | undefined> {
    const seqMin = Math.max(this.#heard.get(room) ?? 0, this.#known.get(room)?.last.seq ?? 0);
    const stored = await this.#api.get(LOG_STREAM, { last_by_subj: roomSubject(room) }, seqMin);
    if (!stored) return undefined;
    const known = this.#known.get(room);
    if (known && known.last.seq >= stored.seq) {
      known.trustedUntilMs = performance.now() + this.#trustMs;
      return known;
    }
    const last = decodeRecord(room, stored);
    const recent = last.recent.map(
      async (seq) =>
        known?.records.find((held) => held.seq === seq) ??
        decodeRecord(room, await this.#api.existing(LOG_STREAM, seq)),
    );
    return this.adopt(room, await Promise.all(recent), last);
  }
}
