import type { Host } from "@postroom/server/service";
import { openStoreFolder, type StoreFolder } from "@postroom/server/store-folder";
import { Refusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import type { ChatConf } from "../../conf.js";
import { emptyRoom, moversOf, type RoomChange } from "../../rules/room.js";
import { toCommit } from "../layout/commit.js";
import { CHAT_FORMAT } from "../layout/format.js";
import { type RoomBase, StoredRoom } from "../layout/stored-room.js";
import type { ChatStorage, StagedRoom, StorageListener } from "../storage.js";
import { DiskWriter } from "./disk-writer.js";
import { Journal } from "./journal.js";
import { OpenRooms } from "./open-rooms.js";
import { replay } from "./replay.js";
import { newId, Tables } from "./tables.js";

/** Rooms in a folder of one machine: a journal for the flush, and LMDB for everything after it. */
export class EmbeddedStorage implements ChatStorage {
  readonly #folder: StoreFolder;
  readonly #listener: StorageListener;
  readonly #tables: Tables;
  readonly #rooms: OpenRooms;
  readonly #writer: DiskWriter;
  /** For each room with a write under way, that write. */
  readonly #writing = new Map<string, Promise<void>>();
  readonly #sweeping: Promise<unknown>;

  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<EmbeddedStorage> {
    const folder = await openStoreFolder(conf.store_root, CHAT_FORMAT);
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
    this.#tables = new Tables(folder);
    this.#rooms = new OpenRooms(this.#tables, conf.cache_bytes_max);
    const journal = new Journal(folder.path);
    replay(journal, this.#rooms, host.log);
    this.#writer = new DiskWriter(journal, this.#rooms, conf, host);
    this.#sweeping = Promise.allSettled(this.#tables.stagedIds().map((id) => this.#tables.discard(id)));
  }

  async room(name: string): Promise<StoredRoom | undefined> {
    return this.#rooms.get(name);
  }

  async commit(change: RoomChange): Promise<boolean> {
    const { room, state } = change;
    if (!(await this.#ifAtVersion(room, state.version - 1, () => this.#writer.write(toCommit(change)))))
      return false;
    for (const member of moversOf(change, true)) this.#listener.mayHaveJoined(member, room);
    this.#listener.roomChanged(room, state);
    return true;
  }

  stage(name: string): StagedRoom {
    const tableId = newId();
    let base: RoomBase = { state: emptyRoom(0), greatestKey: "" };
    const room = new StoredRoom(name, this.#tables.table(tableId), base);
    let published = false;
    return {
      room,
      add: async (change) => {
        room.apply(toCommit(change));
        const checkpoint = await room.checkpoint();
        await this.#tables.save([{ room: name, tableId, checkpoint, staged: true }]).catch(diskRefused);
        checkpoint.settle();
        base = { state: checkpoint.state, greatestKey: checkpoint.greatestKey };
        for (const member of change.movers) this.#listener.mayHaveJoined(member, name);
      },
      publish: async () => {
        const write = (): Promise<void> =>
          this.#tables.publish(name, { ...base, tableId }).catch(diskRefused);
        published = await this.#ifAtVersion(name, 0, write);
        if (published) this.#listener.roomChanged(name, base.state);
        return published;
      },
      // What a failure leaves behind is still marked as staged, and goes at the next start.
      discard: async () => (published ? undefined : this.#tables.discard(tableId).catch(() => {})),
    };
  }

  async roomNames(prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#rooms.roomNames(prefix, after, limit);
  }

  async inboxNames(member: string, after: string, limit: number): Promise<string[]> {
    return this.#rooms.inboxNames(member, after, limit);
  }

  async close(): Promise<void> {
    await this.#sweeping;
    await this.#writer.close();
    await this.#folder.close();
  }

  #versionOf(room: string): number {
    return this.#rooms.get(room)?.state.version ?? 0;
  }

  async #ifAtVersion(room: string, version: number, write: () => Promise<void>): Promise<boolean> {
    for (let rival = this.#writing.get(room); rival; rival = this.#writing.get(room))
      await rival.catch(() => {});
    if (this.#versionOf(room) !== version) return false;
    const writing = write();
    this.#writing.set(room, writing);
    try {
      await writing;
      return true;
    } finally {
      this.#writing.delete(room);
    }
  }
}

function diskRefused(error: unknown): never {
  throw new Refusal("STORE_UNAVAILABLE", `the disk refused a write: ${messageOf(error)}`);
}
