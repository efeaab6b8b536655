import type { Host } from "@postroom/server/service";
import { StartupError } from "@postroom/shared/startup-error";
import type { ChatConf } from "../../conf.js";
import type { RoomActivity, RoomChange } from "../../rules/room.js";
import { Batcher, sharedRuns } from "../batcher.js";
import type { Eventual } from "../eventual.js";
import { flushMetrics } from "../flush-metrics.js";
import { PAST_HIDDEN } from "../hidden-name.js";
import type { RoomView } from "../room-view.js";
import type {
  ChatStorage,
  Outcome,
  RankedRooms,
  RankQuery,
  RoomCheck,
  RoomQuery,
  StagedRoom,
  StorageListener,
  UnreadRoom,
} from "../storage.js";
import type { Traces } from "../traces.js";
import { listableAfter, textArray } from "./arrays.js";
import { CommitLog } from "./commit-log.js";
import { Database } from "./database.js";
import { Link } from "./link.js";
import type { PostgresRoom } from "./postgres-room.js";
import { RecordTable } from "./record-table.js";
import { RoomReader } from "./room-reader.js";
import { RoomWriter, writeOf } from "./room-writer.js";
import { EXPIRED_ROOMS, FIND_UNREAD, LIST_ROOMS, RANK_ROOMS } from "./sql/find-rooms.js";
import { TRACED_ROOMS } from "./sql/traces.js";
import { Staging } from "./staging.js";
import { Upkeep } from "./upkeep.js";

const MEMBERS_PER_CALL = 32;

/** Rooms in a schema of PostgreSQL, which any number of replicas share. sql/tables.ts has the tables. */
export class PostgresStorage implements ChatStorage {
  readonly exclusive = false;
  readonly changes: CommitLog;
  readonly records: RecordTable;
  readonly compactor: Upkeep;
  readonly traces: Traces = {
    rooms: async (member, prefix, after, limit) => {
      const rows = await this.#database.call(TRACED_ROOMS, [member, prefix, listableAfter(after), limit]);
      return rows.map(({ room }) => room);
    },
    spans: (member, room, afterSeq, limit) => (room as PostgresRoom).spans(member, afterSeq, limit),
  };
  readonly link: Link;
  readonly #database: Database;
  readonly #reader: RoomReader;
  readonly #writer: RoomWriter;
  readonly #staging: Staging;
  readonly #unread = new Batcher(
    (members: string[]) => this.#database.call(FIND_UNREAD, [textArray(members)]),
    { atOnce: 2, weightMax: MEMBERS_PER_CALL },
  );
  /** Brings the ranks in room_changes up to every commit so far. */
  readonly #indexing = sharedRuns(async () => this.changes.index(await this.changes.now()));

  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<PostgresStorage> {
    if (!conf.postgres_url) throw new StartupError("postgres_url must be set");
    const link = new Link(conf, conf.postgres_url, host);
    await link.open();
    const storage = new PostgresStorage(link, conf, host, listener);
    await storage.changes.start();
    storage.compactor.start();
    return storage;
  }

  private constructor(link: Link, conf: ChatConf, host: Host, listener: StorageListener) {
    const database = new Database(link, conf, (certain) => {
      this.#reader.forgetAll();
      this.changes.forgetAll();
      link.whenFound(() => listener.historyWentBack(certain));
    });
    const reader = new RoomReader(database, conf.cache_bytes_max);
    const commits = new CommitLog(database, reader, listener, conf);
    this.link = link;
    this.#database = database;
    this.#reader = reader;
    this.#writer = new RoomWriter({
      database,
      reader,
      commits,
      conf,
      observeFlush: flushMetrics(host.metrics),
    });
    this.#staging = new Staging(database, reader, this.#writer);
    this.changes = commits;
    this.records = new RecordTable(database, commits);
    this.compactor = new Upkeep({ link, database, commits, staging: this.#staging, log: host.log });
  }

  room(name: string, atLeast?: number): Eventual<RoomView | undefined> {
    return this.#reader.room(name, atLeast);
  }

  list({ member, markers, prefix, after, limit }: RoomQuery): Promise<RoomActivity[]> {
    const from = markers === "named" && after < PAST_HIDDEN ? PAST_HIDDEN : listableAfter(after);
    return this.#database.call(LIST_ROOMS, [member, markers !== undefined, prefix, from, limit]);
  }

  async listByRank({ member, after, limit, scanMax }: RankQuery): Promise<RankedRooms> {
    await this.#indexing.add();
    const { activityMs = Number.MAX_SAFE_INTEGER, name = "" } = after ?? {};
    const afterMs = Math.min(activityMs, Number.MAX_SAFE_INTEGER);
    const rows = await this.#database.call(RANK_ROOMS, [
      member,
      afterMs,
      listableAfter(name),
      limit,
      scanMax,
    ]);
    return {
      rooms: rows.flatMap(({ version, ...rank }) => (version === null ? [] : [{ ...rank, version }])),
      reached: rows.find(({ version }) => version === null),
    };
  }

  async unreadRooms(member: string): Promise<UnreadRoom[]> {
    return (await this.#unread.add(member)).rooms ?? [];
  }

  async expiredRooms(nowMs: number, retentionMs: number, limit: number): Promise<string[]> {
    const rows = await this.#database.call(EXPIRED_ROOMS, [nowMs, Math.min(retentionMs, nowMs), limit]);
    return rows.map(({ name }) => name);
  }

  commit(writes: ReadonlyArray<RoomChange | RoomCheck>): Promise<Outcome[]> {
    return this.#writer.commit(writes.map(writeOf));
  }

  stage(name: string): StagedRoom {
    return this.#staging.stage(name);
  }

  async hiddenProblems({ name, state }: RoomView): Promise<string[]> {
    const strays = await (await this.#reader.room(name, state.version))?.strayMembers();
    return strays ? [`the inboxes of ${strays} members do not agree with their cursors`] : [];
  }

  async close(): Promise<void> {
    await Promise.all([this.link.close(), this.changes.close(), this.compactor.close()]);
  }
}
