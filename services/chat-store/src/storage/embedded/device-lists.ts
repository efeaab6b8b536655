import type { DeviceList } from "../../rules/devices.js";
import {
  type DeviceLists,
  decodeDeviceList,
  encodeDeviceList,
  type StoredDeviceList,
} from "../device-lists.js";
import { type Database, diskRefused } from "./database.js";

/** The lists change seldom, so they go straight into LMDB, under `v<member>`, and not through the journal. */
export class EmbeddedDeviceLists implements DeviceLists {
  readonly #database: Database;
  /** By member, the write that is under way. It never rejects. */
  readonly #writing = new Map<string, Promise<unknown>>();

  constructor(database: Database) {
    this.#database = database;
  }

  async read(member: string): Promise<StoredDeviceList> {
    const list = this.#get(member);
    return { list, replace: (next) => this.#replace(member, list, next) };
  }

  async #replace(member: string, before: DeviceList, next: DeviceList): Promise<boolean> {
    const rival = this.#writing.get(member);
    if (rival || this.#get(member).version !== before.version) {
      await rival;
      return false;
    }
    const written = this.#put(member, next).finally(() => this.#writing.delete(member));
    this.#writing.set(member, Promise.allSettled([written]));
    await written;
    return true;
  }

  #get(member: string): DeviceList {
    return decodeDeviceList(member, this.#database.reads.get(keyOf(member)));
  }

  async #put(member: string, list: DeviceList): Promise<void> {
    try {
      await this.#database.write((batch) =>
        list.version === 0
          ? batch.remove(keyOf(member))
          : batch.put(keyOf(member), encodeDeviceList(member, list)),
      );
    } catch (error) {
      diskRefused(error);
    }
  }
}

function keyOf(member: string): Buffer {
  return Buffer.from(`v${member}`);
}
