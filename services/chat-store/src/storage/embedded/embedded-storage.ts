import type { Host } from "@postroom/server/service";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import { openStoreFolder, type StoreFolder } from "@postroom/store/store-folder";
import type { ChatConf } from "../../conf.js";
import { importedAfter } from "../../rules/erasure.js";
import {
  activityOf,
  changedMembers,
  emptyRoom,
  type RoomActivity,
  type RoomChange,
} from "../../rules/room.js";
import { DamagedRooms } from "../damaged-rooms.js";
import type { FeedStorage } from "../feed-storage.js";
import { toCommit } from "../layout/commit.js";
import { CHAT_FORMAT } from "../layout/format.js";
import { type RoomBase, StoredRoom } from "../layout/stored-room.js";
import { unlessDamaged } from "../layout/table.js";
import type { ChatStorage, StagedRoom, StorageListener } from "../storage.js";
import { ChangeIndex } from "./change-index.js";
import { Database, diskRefused } from "./database.js";
import { EmbeddedDeviceLists } from "./device-lists.js";
import { DiskWriter } from "./disk-writer.js";
import { EmbeddedCompactor } from "./embedded-compactor.js";
import { GroupTable } from "./group-table.js";
import { newId } from "./ids.js";
import { Inboxes } from "./inboxes.js";
import { Journal } from "./journal.js";
import { LossNotes } from "./loss-notes.js";
import { OpenRooms } from "./open-rooms.js";
import { replay } from "./replay.js";
import { Tables } from "./tables.js";

/** Rooms in a folder of one machine: a journal for the flush, and LMDB for everything after it. */
export class EmbeddedStorage implements ChatStorage {
  readonly deviceLists: EmbeddedDeviceLists;
  readonly feed: FeedStorage;
  readonly #changes: ChangeIndex;
  readonly compactor: EmbeddedCompactor;
  readonly #folder: StoreFolder;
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
    try {
      return new EmbeddedStorage(folder, conf, host, listener);
    } catch (error) {
      await folder.close();
      if (error instanceof StartupError) throw error;
      throw new StartupError(`cannot read store_root ${folder.path}: ${messageOf(error)}`);
    }
  }

  private constructor(folder: StoreFolder, conf: ChatConf, host: Host, listener: StorageListener) {
    this.#folder = folder;
    this.#listener = listener;
    const database = new Database(folder);
    this.deviceLists = new EmbeddedDeviceLists(database);
    this.#changes = new ChangeIndex(database);
    this.feed = { changes: this.#changes, records: new GroupTable(database, this.#changes) };
    this.#tables = new Tables(database);
    this.#inboxes = new Inboxes(this.#tables);
    this.#damaged = new DamagedRooms(host);
    this.#lossNotes = new LossNotes(folder.path);
    this.#rooms = new OpenRooms(this.#tables, this.#inboxes, this.#damaged, conf.cache_bytes_max);
    const journal = new Journal(folder.path, conf.quick_flush_ms);
    replay({
      journal,
      rooms: this.#rooms,
      changes: this.#changes,
      damaged: this.#damaged,
      lossNotes: this.#lossNotes,
      log: host.log,
    });
    this.#writer = new DiskWriter(journal, this.#rooms, this.#changes, conf, host, listener);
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
    return this.roomAtHand(name);
  }

  async roomOrMarker(name: string): Promise<StoredRoom | undefined> {
    return this.#rooms.get(name);
  }

  roomAtHand(name: string): StoredRoom | undefined {
    const room = this.#rooms.get(name);
    return room?.state.destroyed ? undefined : room;
  }

  commit(change: RoomChange): Promise<boolean> {
    const setAside = this.#damaged.refusalFor(change.room);
    return setAside ? Promise.reject(setAside) : this.#writer.write(change);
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
        this.#writer.enqueue(async () => {
          const marker = this.#rooms.markerOf(name);
          if (!this.#rooms.isAt(name, marker?.version ?? 0)) return false;
          // A later checkpoint would write the marker over the import.
          if (this.#rooms.isUnsaved(name)) await this.#writer.saveJournal();
          base = { ...base, state: importedAfter(marker, base.state) };
          await this.#changes.bypass(name, () => this.#tables.publish(name, { ...base, tableId }, members));
          this.#rooms.forget(name);
          published = true;
          for (const member of members) {
            this.#inboxes.recount(member);
            this.#listener.mayHaveJoined(member, name);
          }
          this.#changes.note(name);
          this.#listener.roomChanged(name, base.state, undefined);
          return true;
        }),
      discard: async () => {
        this.#staging.delete(tableId);
        // What a failure leaves behind is still marked as staged, and goes at the next start or compaction.
        if (!published) await this.#tables.discard(tableId).catch(() => {});
      },
    };
  }

  async roomNames(prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#rooms.roomNames(prefix, after, limit);
  }

  inboxNames(member: string, after: string, limit: number, prefix = ""): Promise<string[]> {
    return this.#inboxes.names(member, after, limit, prefix);
  }

  async inboxActivity(member: string, after: string, limit: number, prefix: string): Promise<RoomActivity[]> {
    return (await this.#inboxes.names(member, after, limit, prefix)).map((name) => {
      try {
        return activityOf(name, this.#rooms.get(name)?.state);
      } catch (error) {
        return activityOf(name, unlessDamaged(error));
      }
    });
  }

  async inboxHas(member: string, room: string): Promise<boolean> {
    return this.#inboxes.has(member, room);
  }

  async inboxExceeds(member: string, size: number): Promise<boolean> {
    return this.#inboxes.size(member) > size;
  }

  async dropIfStale(member: string, room: string): Promise<void> {
    // As work of the disk writer, so that no join comes between the check and the removal.
    const drop = async (): Promise<void> => {
      const cursor = await this.room(room).then((found) => found?.cursor(member));
      if (cursor?.joined || !this.#inboxes.has(member, room)) return;
      await this.#tables.removeFromInbox(member, room);
      this.#inboxes.recount(member);
    };
    await this.#writer.enqueue(() => drop().catch(() => {})).catch(() => {});
  }

  knownProblems(room: string, createdMs: number): string[] {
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
