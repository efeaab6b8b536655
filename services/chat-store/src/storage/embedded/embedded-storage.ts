import type { Host } from "@postroom/server/service";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import { followStored } from "@postroom/store/halt";
import { openStoreFolder, type StoreFolder } from "@postroom/store/store-folder";
import type { ChatConf } from "../../conf.js";
import { importedAfter } from "../../rules/erasure.js";
import { changedMembers, type RoomActivity, type RoomChange } from "../../rules/room.js";
import { emptyRoom } from "../../rules/room-state.js";
import type { Eventual } from "../eventual.js";
import { CHAT_FORMAT } from "../format.js";
import { HIDDEN_MARK } from "../hidden-name.js";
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
import { ChangeIndex } from "./change-index.js";
import { DamagedRooms } from "./damaged-rooms.js";
import { Database, diskRefused } from "./database.js";
import { DiskWriter } from "./disk-writer.js";
import { EmbeddedCompactor } from "./embedded-compactor.js";
import { newId } from "./ids.js";
import { Inboxes } from "./inboxes.js";
import { Journal } from "./journal.js";
import type { RoomBase } from "./layout/checkpoint.js";
import { toCommit } from "./layout/commit.js";
import { StoredRoom } from "./layout/stored-room.js";
import { LossNotes } from "./loss-notes.js";
import { OpenRooms } from "./open-rooms.js";
import { RecordTable } from "./record-table.js";
import { replay } from "./replay.js";
import { RoomLists } from "./room-lists.js";
import { Tables } from "./tables.js";
import { TraceIndex } from "./trace-index.js";
import { TracePruner } from "./trace-pruner.js";
import { TraceSet } from "./trace-set.js";
import { unreadRooms } from "./unread-rooms.js";
import { upgradeContents } from "./upgrade.js";

/** Rooms in a folder of one machine: a journal for the flush, and LMDB for everything after it. */
export class EmbeddedStorage implements ChatStorage {
  readonly exclusive = true;
  readonly changes: ChangeIndex;
  readonly traces: TraceIndex;
  readonly records: RecordTable;
  readonly compactor: EmbeddedCompactor;
  readonly #folder: StoreFolder;
  readonly #database: Database;
  readonly #listener: StorageListener;
  readonly #tables: Tables;
  readonly #inboxes: Inboxes;
  readonly #damaged: DamagedRooms;
  readonly #lossNotes: LossNotes;
  readonly #rooms: OpenRooms;
  readonly #writer: DiskWriter;
  readonly #lists: RoomLists;
  /** The names of the imports that are under way, by their tables. */
  readonly #staging = new Map<string, string>();
  /** The discarding of the imports that an earlier run left unfinished. It never rejects. */
  readonly #startupDiscard: Promise<unknown>;

  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<EmbeddedStorage> {
    const folder = await openStoreFolder(conf.store_root, CHAT_FORMAT);
    let storage: EmbeddedStorage | undefined;
    try {
      storage = new EmbeddedStorage(folder, conf, host, listener);
      await upgradeContents({
        database: storage.#database,
        tables: storage.#tables,
        rooms: storage.#rooms,
        traces: storage.traces,
        writer: storage.#writer,
        log: host.log,
      });
      // A migration writes markers under hidden names, which their own names lead to only once they are saved.
      if (storage.#rooms.newMarkerNames(HIDDEN_MARK, "", 1).length > 0) await storage.#writer.emptyJournal();
      return storage;
    } catch (error) {
      await (storage ?? folder).close();
      if (error instanceof StartupError) throw error;
      throw new StartupError(`cannot read store_root ${folder.path}: ${messageOf(error)}`);
    }
  }

  private constructor(folder: StoreFolder, conf: ChatConf, host: Host, listener: StorageListener) {
    this.#folder = folder;
    this.#listener = listener;
    const database = new Database(folder);
    this.#database = database;
    this.changes = new ChangeIndex(database);
    this.traces = new TraceIndex(database, conf.cache_bytes_max / 2);
    this.records = new RecordTable(database, this.changes);
    this.#tables = new Tables(database);
    this.#inboxes = new Inboxes(this.#tables, conf.inbox_rooms_max, conf.cache_bytes_max / 2);
    this.#damaged = new DamagedRooms(host);
    this.#lossNotes = new LossNotes(folder.path);
    this.#rooms = new OpenRooms(this.#tables, this.#inboxes, this.#damaged, conf.cache_bytes_max);
    const journal = new Journal(folder.path, conf.quick_flush_ms);
    replay({
      journal,
      rooms: this.#rooms,
      changes: this.changes,
      traces: this.traces.recent,
      damaged: this.#damaged,
      lossNotes: this.#lossNotes,
      log: host.log,
    });
    this.#writer = new DiskWriter(
      journal,
      this.#rooms,
      this.#inboxes,
      this.changes,
      this.traces,
      conf,
      host,
      listener,
    );
    this.#startupDiscard = this.#discardAbandoned().catch(() => {});
    const parts = { tables: this.#tables, rooms: this.#rooms, inboxes: this.#inboxes, writer: this.#writer };
    this.compactor = new EmbeddedCompactor({
      ...parts,
      folder,
      database,
      changes: this.changes,
      traces: new TracePruner({
        database,
        tables: this.#tables,
        rooms: this.#rooms,
        traces: this.traces,
        isBeingImported: (room) => [...this.#staging.values()].includes(room),
      }),
      log: host.log,
      discardAbandoned: () => this.#startupDiscard.then(() => this.#discardAbandoned()),
    });

    this.#lists = new RoomLists(parts);
  }

  room(name: string): Eventual<StoredRoom | undefined> {
    try {
      return this.#rooms.get(name);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  list(query: RoomQuery): Promise<RoomActivity[]> {
    return this.#lists.byName(query);
  }

  async listByRank(query: RankQuery): Promise<RankedRooms> {
    return this.#lists.byRank(query);
  }

  unreadRooms(member: string): Promise<UnreadRoom[]> {
    return unreadRooms(this.#rooms, this.#inboxes, member);
  }

  async expiredRooms(nowMs: number, retentionMs: number, limit: number): Promise<string[]> {
    return this.#rooms.expiries.expired(nowMs, retentionMs, limit);
  }

  async commit(writes: ReadonlyArray<RoomChange | RoomCheck>): Promise<Outcome[]> {
    const changes: RoomChange[] = [];
    const known = writes.map((write): Outcome | undefined => {
      if (!("state" in write)) return this.#rooms.isAt(write.room, write.version) ? "stored" : "conflict";
      const setAside = this.#damaged.refusalFor(write.room);
      if (!setAside) changes.push(write);
      return setAside;
    });
    const written = changes.length > 0 ? await this.#writer.write(changes) : [];
    let next = 0;
    return known.map((outcome) => outcome ?? (written[next++] as Outcome));
  }

  stage(name: string): StagedRoom {
    const tableId = newId();
    this.#staging.set(tableId, name);
    let base: RoomBase = { state: emptyRoom(0), greatestKey: "" };
    const room = new StoredRoom(name, this.#tables.table({ tableId }), base);
    let members: string[] = [];
    let published = false;
    return {
      room,
      add: async (change) => {
        room.apply(toCommit(change));
        const checkpoint = await room.checkpoint();
        const traces = new TraceSet();
        traces.addChange({ ...change, room: name });
        await Promise.all([
          this.#tables.save([{ room: name, tableId, checkpoint, staged: true }]),
          this.traces.changingEntries(() => this.traces.write(traces, true)),
        ]).catch(diskRefused);
        checkpoint.settle();
        base = { state: checkpoint.state, greatestKey: checkpoint.greatestKey };
        members = members.concat(changedMembers(change, true));
      },
      publish: ({ pastInboxLimit } = {}) =>
        this.#writer.enqueue(async (): Promise<Outcome> => {
          const marker = this.#rooms.markerOf(name);
          if (!this.#rooms.isAt(name, marker?.version ?? 0)) return "conflict";
          const fullInboxes = pastInboxLimit ? [] : this.#inboxes.fullAmong(members, name);
          if (fullInboxes.length > 0) return { fullInboxes };
          // A later checkpoint would write the marker over the import.
          if (this.#rooms.isUnsaved(name)) await this.#writer.saveJournal();
          base = { ...base, state: importedAfter(marker, base.state) };
          const publish = async (): Promise<void> => {
            await this.#tables.publish(name, { ...base, tableId }, members);
            this.#rooms.forget(name);
          };
          // A compaction may be editing the marker. No other import need wait for a checkpoint.
          await this.changes.bypass(name, marker ? () => this.#rooms.changingTables(publish) : publish);
          published = true;
          this.#staging.delete(tableId);
          followStored(() => {
            for (const member of members) {
              this.#inboxes.recount(member);
              this.#listener.joined(member, name);
            }
            this.changes.note(name);
            this.#listener.roomChanged(name, base.state, undefined);
          });
          return "stored";
        }),
      discard: async () => {
        this.#staging.delete(tableId);
        // What a failure leaves behind is still marked as staged, and goes at the next start or compaction.
        if (!published) await this.#tables.discard(tableId).catch(() => {});
      },
    };
  }

  async hiddenProblems({ name: room, state: { createdMs } }: RoomView): Promise<string[]> {
    const setAside = this.#damaged.refusalFor(room);
    const losses = this.#lossNotes
      .read()
      .filter((loss) => loss.room === undefined && loss.atMs >= createdMs)
      .map(({ problem }) => `${problem}; some may have been to this room`);
    return setAside ? [setAside.message, ...losses] : losses;
  }

  async close(): Promise<void> {
    await this.#startupDiscard;
    await this.#writer.close();
    await this.#folder.close();
  }

  async #discardAbandoned(): Promise<void> {
    const abandoned = this.#tables.stagedIds().filter((id) => !this.#staging.has(id));
    for (const id of abandoned) await this.#tables.discard(id);
  }
}
