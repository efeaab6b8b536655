import pLimit from "p-limit";
import { type DeviceList, NO_DEVICES, standingMarks } from "../rules/devices.js";
import type { Cursor } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import type { RecordStore } from "../storage/record-store.js";

/** How many lists one job reads or writes at a time. */
export const LISTS_AT_ONCE = 128;

export function deviceListKey(member: string): string {
  return `devices/${member}`;
}

export async function deviceListOf(records: RecordStore, member: string): Promise<DeviceList> {
  return ((await records.read(deviceListKey(member)))?.value as DeviceList | undefined) ?? NO_DEVICES;
}

/** A room's cursors with only the marks that still count. If a member's list is damaged, all its marks stay. */
export async function withoutForgottenDevices(
  records: RecordStore,
  room: string,
  cursors: Cursor[],
): Promise<Cursor[]> {
  if (!cursors.some(({ devices }) => devices)) return cursors;
  return pLimit(LISTS_AT_ONCE).map(cursors, async (cursor) => {
    const list = cursor.devices && (await deviceListOf(records, cursor.member).catch(unlessDamaged));
    if (!list) return cursor;
    const { devices: _, ...bare } = cursor;
    const devices = standingMarks(cursor, room, list);
    return devices.length > 0 ? { ...bare, devices } : bare;
  });
}
