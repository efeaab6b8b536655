import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import pLimit from "p-limit";
import { type DeviceList, NO_DEVICES, standingMarks } from "../rules/devices.js";
import type { Cursor } from "../rules/room.js";
import { seal, unlessDamaged, unseal } from "./layout/table.js";

/** How many lists one job reads or writes at a time. */
export const LISTS_AT_ONCE = 128;

/** Each member's list of devices. It spans rooms, so it is kept beside them. */
export interface DeviceLists {
  /** The list with every change that was acknowledged before this call, on any replica. */
  read(member: string): Promise<StoredDeviceList>;
}

export interface StoredDeviceList {
  readonly list: DeviceList;
  /** Compare-and-set: true once `next` is flushed. False if a rival may have written first, so read again. */
  replace(next: DeviceList): Promise<boolean>;
}

/** A room's cursors with only the marks that still count. If a member's list is damaged, all its marks stay. */
export async function withoutForgottenDevices(
  lists: DeviceLists,
  room: string,
  cursors: Cursor[],
): Promise<Cursor[]> {
  if (!cursors.some(({ devices }) => devices)) return cursors;
  return pLimit(LISTS_AT_ONCE).map(cursors, async (cursor) => {
    const stored = cursor.devices && (await lists.read(cursor.member).catch(unlessDamaged));
    if (!stored) return cursor;
    const { devices: _, ...bare } = cursor;
    const devices = standingMarks(cursor, room, stored.list);
    return devices.length > 0 ? { ...bare, devices } : bare;
  });
}

export function encodeDeviceList(member: string, list: DeviceList): Buffer {
  return seal(member, JSON.stringify(list));
}

export function decodeDeviceList(member: string, value: Buffer | undefined): DeviceList {
  try {
    return value ? JSON.parse(unseal("", { key: member, value }).toString()) : NO_DEVICES;
  } catch (error) {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    throw new Refusal("STORE_CORRUPT", `the list of the devices of ${quote(member)} fails its checksum`);
  }
}
