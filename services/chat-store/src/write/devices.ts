import { quote } from "@postroom/shared/text";
import pLimit from "p-limit";
import type { ChatConf } from "../conf.js";
import { rivalsWon } from "../rules/checks.js";
import {
  type Device,
  type DeviceList,
  type DeviceScope,
  registrationFor,
  withDevice,
  withoutAnyDevice,
  withoutDevice,
} from "../rules/devices.js";
import type { Cursor } from "../rules/room.js";
import { type DeviceLists, LISTS_AT_ONCE } from "../storage/device-lists.js";

/**
 * Gives devices their places, and frees them. A device's marks are in the cursors of its rooms, but count
 * only while it is on its member's list. So one write forgets it everywhere, however many rooms that is.
 */
export class Devices {
  readonly #lists: DeviceLists;
  readonly #conf: ChatConf;

  constructor(lists: DeviceLists, conf: ChatConf) {
    this.#lists = lists;
    this.#conf = conf;
  }

  /** Registers a device unless it is known. */
  async admit(member: string, name: string, scope: DeviceScope): Promise<Device> {
    const limit = this.#conf.member_devices_max;
    return { name, list: await this.#change(member, (list) => withDevice(list, member, name, scope, limit)) };
  }

  /**
   * Registers the devices of an imported room, and gives its cursors with marks that count. Every member is
   * checked against the cap before any is changed.
   */
  async admitImported(cursors: readonly Cursor[], scope: Required<DeviceScope>): Promise<Cursor[]> {
    const limit = this.#conf.member_devices_max;
    const withAll = ({ member, devices = [] }: Cursor, found: DeviceList): DeviceList =>
      devices.reduce((list, { device }) => withDevice(list, member, device, scope, limit), found);
    const marked = cursors.filter(({ devices }) => devices);
    const admitted = new Map<Cursor, Cursor>();
    await pLimit(LISTS_AT_ONCE).map(marked, async (cursor) => {
      withAll(cursor, (await this.#lists.read(cursor.member)).list);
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
    const limit = this.#conf.commit_attempts_max;
    for (let attempt = 0; attempt < limit; attempt++) {
      const { list, replace } = await this.#lists.read(member);
      const next = decide(list);
      if (next === list || (await replace(next))) return next;
    }
    throw rivalsWon(`the devices of ${quote(member)}`, limit);
  }
}
