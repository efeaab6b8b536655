import type { Host } from "@postroom/server/service";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import { openStoreFolder, type StoreFolder } from "@postroom/store/store-folder";
import type { ChatConf } from "../../conf.js";
import { importedAfter } from "../../rules/erasure.js";
import type { RoomState } from "../../rules/room.js";
import {
  activityOf,
  changedMembers,
  emptyRoom,
  type RoomActivity,
  type RoomChange,
} from "../../rules/room.js";
import { unlessDamaged } from "../damage.js";
import { CHAT_FORMAT } from "../format.js";
import type { RoomView } from "../room-view.js";
import type { ChatStorage, Outcome, RoomCheck, RoomQuery, StagedRoom, StorageListener } from "../storage.js";
import { ChangeIndex } from "./change-index.js";
import { DamagedRooms } from "./damaged-rooms.js";
import { Database, diskRefused } from "./database.js";
import { DiskWriter } from "./disk-writer.js";
import { EmbeddedCompactor } from "./embedded-compactor.js";
import { newId } from "./ids.js";
import { Inboxes } from "./inboxes.js";
import { Journal } from "./journal.js";
import { toCommit } from "./layout/commit.js";
import { type RoomBase, StoredRoom } from "./layout/stored-room.js";
import { LossNotes } from "./loss-notes.js";
import { OpenRooms } from "./open-rooms.js";
import { RecordTable } from "./record-table.js";
import { replay } from "./replay.js";
import { Tables } from "./tables.js";
import { upgradeRecords } from "./upgrade.js";

/** Rooms in a folder of one machine: a journal for the flush, and LMDB for everything after it. */
export class EmbeddedStorage implements ChatStorage {
  readonly exclusive = true;
  readonly changes: ChangeIndex;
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
  /** The tables of the imports that are under way. */
  readonly #staging = new Set<string>();
  /** The discarding of the imports that an earlier run left unfinished. It never rejects. */
  readonly #startupDiscard: Promise<unknown>;

  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<EmbeddedStorage> {
    const folder = await openStoreFolder(conf.store_root, CHAT_FORMAT, { log: host.log });
    let storage: EmbeddedStorage | undefined;
    try {
      storage = new EmbeddedStorage(folder, conf, host, listener);
      await upgradeRecords({
        database: storage.#database,
        tables: storage.#tables,
        rooms: storage.#rooms,
        writer: storage.#writer,
        log: host.log,
      });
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
    this.records = new RecordTable(database, this.changes);
    this.#tables = new Tables(database);
    this.#inboxes = new Inboxes(this.#tables, conf.inbox_rooms_max);
    this.#damaged = new DamagedRooms(host);
    this.#lossNotes = new LossNotes(folder.path);
    this.#rooms = new OpenRooms(this.#tables, this.#inboxes, this.#damaged, conf.cache_bytes_max);
    const journal = new Journal(folder.path, conf.quick_flush_ms);
    replay({
      journal,
      rooms: this.#rooms,
      changes: this.changes,
      damaged: this.#damaged,
      lossNotes: this.#lossNotes,
      log: host.log,
    });
    this.#writer = new DiskWriter(journal, this.#rooms, this.#inboxes, this.changes, conf, host, listener);
    this.#startupDiscard = this.#discardAbandoned().catch(() => {});
    this.compactor = new EmbeddedCompactor({
      folder,
      database,
      tables: this.#tables,
      rooms: this.#rooms,
      writer: this.#writer,
      conf,
      log: host.log,
      discardAbandoned: () => this.#startupDiscard.then(() => this.#discardAbandoned()),
    });
  }

  async room(name: string): Promise<StoredRoom | undefined> {
    return this.#rooms.get(name);
  }

  async list({ member, prefix, after, limit }: RoomQuery): Promise<RoomActivity[]> {
    if (member === undefined)
      return this.#rooms.roomNames(prefix, after, limit).map((name) => this.#activityOf(name));
    const names = await this.#inboxes.names(member, after, limit, prefix);
    for (const name of names) {
      // The inboxes that a destroy could not clear, as the room's cursors were damaged, are cleared here.
      if (this.#stateOf(name)?.incarnation !== 0 && (await this.#dropIfNotJoined(member, name)))
        return this.list({ member, prefix, after, limit });
    }
    return names.map((name) => this.#activityOf(name));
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
    this.#staging.add(tableId);
    let base: RoomBase = { state: emptyRoom(0), greatestKey: "" };
    const room = new StoredRoom(name, this.#tables.table(tableId), base);
    let members: string[] = [];
    let published = false;
    return {
      room,
      add: async (change) => {
        room.apply(toCommit(change));
        const checkpoint = await room.checkpoint();
        await this.#tables.save([{ room: name, tableId, checkpoint, staged: true }]).catch(diskRefused);
        checkpoint.settle();
        base = { state: checkpoint.state, greatestKey: checkpoint.greatestKey };
        members = members.concat(changedMembers(change, true));
      },
      publish: () =>
        this.#writer.enqueue(async (): Promise<Outcome> => {
          const marker = this.#rooms.markerOf(name);
          if (!this.#rooms.isAt(name, marker?.version ?? 0)) return "conflict";
          const fullInboxes = this.#inboxes.fullAmong(members, name);
          if (fullInboxes.length > 0) return { fullInboxes };
          // A later checkpoint would write the marker over the import.
          if (this.#rooms.isUnsaved(name)) await this.#writer.saveJournal();
          base = { ...base, state: importedAfter(marker, base.state) };
          await this.changes.bypass(name, () => this.#tables.publish(name, { ...base, tableId }, members));
          this.#rooms.forget(name);
          published = true;
          for (const member of members) {
            this.#inboxes.recount(member);
            this.#listener.joined(member, name);
          }
          this.changes.note(name);
          this.#listener.roomChanged(name, base.state, undefined);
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

  #activityOf(name: string): RoomActivity {
    return activityOf(name, this.#stateOf(name));
  }

  #stateOf(name: string): RoomState | undefined {
    try {
      return this.#rooms.get(name)?.state;
    } catch (error) {
      return unlessDamaged(error);
    }
  }

  async #dropIfNotJoined(member: string, room: string): Promise<boolean> {
    const hasJoined = async (): Promise<boolean> =>
      (await this.#rooms.get(room)?.cursor(member))?.joined === true;
    const isStray = async (): Promise<boolean> =>
      (await hasJoined().catch(unlessDamaged)) === false && this.#inboxes.has(member, room);
    if (!(await isStray())) return false;
    // It is checked again as work of the disk writer, so that no join comes between that and the removal.
    await this.#writer.enqueue(async () => {
      if (await isStray()) await this.#tables.removeFromInbox(member, room);
    });
    this.#inboxes.recount(member);
    return !this.#inboxes.has(member, room);
  }

  async #discardAbandoned(): Promise<void> {
    const abandoned = this.#tables.stagedIds().filter((id) => !this.#staging.has(id));
    for (const id of abandoned) await this.#tables.discard(id);
  }
}
