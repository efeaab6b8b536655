import pLimit from "p-limit";
import type { ChatConf } from "../conf.js";
import { deviceListKey, LISTS_AT_ONCE } from "../read/device-lists.js";
import {
  type Device,
  type DeviceList,
  type DeviceScope,
  devicesUnder,
  NO_DEVICES,
  registrationFor,
  withDevice,
  withoutAnyDevice,
  withoutDevice,
  withPlaceFor,
} from "../rules/devices.js";
import type { Cursor } from "../rules/room.js";
import { DeviceUses } from "./devices-in-use.js";
import type { Records } from "./records.js";

/**
 * Gives devices their places, and frees them. A device's marks are in the cursors of its rooms, but count
 * only while it is on its member's list. So one write forgets it everywhere, however many rooms that is.
 */
export class Devices {
  readonly uses: DeviceUses;
  readonly #records: Records;
  readonly #conf: ChatConf;

  constructor(records: Records, conf: ChatConf) {
    this.#records = records;
    this.#conf = conf;
    this.uses = new DeviceUses(records, conf);
  }

  /** Registers a device unless it is known. Past member_devices_max, it takes another's place. */
  async admit(member: string, name: string, scope: DeviceScope): Promise<Device> {
    const list = await this.#change(member, (stored) => {
      const found = this.uses.shownIn(stored, member);
      const freed = withPlaceFor(found, name, scope, this.#conf.member_devices_max);
      const next = withDevice(freed, member, name, scope, Infinity);
      if (next === found) return stored;
      const usedMs = Date.now();
      const registrations = next.registrations.map((one) =>
        one.id === next.version ? { ...one, usedMs } : one,
      );
      return { ...next, registrations };
    });
    return { name, list };
  }

  /** The member's devices in the rooms under `prefixes`, by name and as the contract has them. */
  async list(
    member: string,
    prefixes: readonly string[],
  ): Promise<Array<{ name: string; lastUsedMs: number }>> {
    const stored = (await this.#records.read<DeviceList>(deviceListKey(member))) ?? NO_DEVICES;
    const devices = devicesUnder(this.uses.shownIn(stored, member), prefixes);
    return devices.map(({ name, usedMs }) => ({ name, lastUsedMs: usedMs }));
  }

  /**
   * Registers the devices of an imported room, and gives its cursors with marks that count. They take no other
   * device's place, so every member is checked against the limit before any is changed.
   */
  async admitImported(
    cursors: readonly Cursor[],
    scope: Required<DeviceScope>,
    limit: number,
  ): Promise<Cursor[]> {
    const withAll = ({ member, devices = [] }: Cursor, found: DeviceList): DeviceList =>
      devices.reduce((list, { device }) => withDevice(list, member, device, scope, limit), found);
    const marked = cursors.filter(({ devices }) => devices);
    const admitted = new Map<Cursor, Cursor>();
    await pLimit(LISTS_AT_ONCE).map(marked, async (cursor) => {
      withAll(cursor, (await this.#records.read<DeviceList>(deviceListKey(cursor.member))) ?? NO_DEVICES);
    });
    await pLimit(LISTS_AT_ONCE).map(marked, async (cursor) => {
      const list = await this.#change(cursor.member, (found) => withAll(cursor, found));
      const devices = (cursor.devices ?? []).map((mark) => ({
        ...mark,
        registration: registrationFor(list, mark.device, scope.room),
      }));
      admitted.set(cursor, { ...cursor, devices });
    });
    return cursors.map((cursor) => admitted.get(cursor) ?? cursor);
  }

  async forget(member: string, name: string, prefixes: readonly string[]): Promise<void> {
    await this.#change(member, (list) => withoutDevice(list, name, prefixes));
  }

  /** Forgets all of a member's devices. Call it once its cursors under the prefixes are gone. */
  async erase(member: string, prefixes: readonly string[]): Promise<void> {
    await this.#change(member, (list) => withoutAnyDevice(list, prefixes));
  }

  async #change(member: string, decide: (list: DeviceList) => DeviceList): Promise<DeviceList> {
    const stored = await this.#records.update<DeviceList>(deviceListKey(member), (list = NO_DEVICES) => {
      const next = decide(list);
      if (next === list) return undefined;
      return next === NO_DEVICES ? null : next;
    });
    return stored ?? NO_DEVICES;
  }
}
