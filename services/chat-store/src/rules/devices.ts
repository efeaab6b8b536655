import { limitReached } from "@postroom/shared/refusal";
import { compareText, quote } from "@postroom/shared/text";
import type { Cursor, DeviceMark } from "./room.js";

/**
 * A device's place among its member's. It holds for the rooms under a prefix of the token that first named
 * the device, so that tokens with unrelated prefixes neither count nor forget each other's devices.
 */
export interface Registration {
  readonly device: string;
  readonly prefix: string;
  /** The longer prefixes under which a narrower token has forgotten the device. */
  readonly except: readonly string[];
  /** The version of the list that added it. Each mark carries this, and lapses when the registration goes. */
  readonly id: number;
  /** About when the device last subscribed or acked. Absent if that is not known. */
  readonly usedMs?: number;
  /** By replica that has the device subscribed: when that lapses, unless the replica says so again. */
  readonly openUntilMs?: Readonly<Record<string, number>> | undefined;
}

/** One member's devices, over all its rooms. */
export interface DeviceList {
  /** The number of changes so far. */
  readonly version: number;
  readonly registrations: readonly Registration[];
}

/** A device, with a list in which it is registered. */
export interface Device {
  readonly name: string;
  readonly list: DeviceList;
}

/** Where a call uses a device: in one room or, with none given, in all the rooms under its token's prefixes. */
export interface DeviceScope {
  readonly prefixes: readonly string[];
  readonly room?: string;
}

export interface DeviceUse {
  readonly name: string;
  /** 0 if it is not known. */
  readonly usedMs: number;
}

export const NO_DEVICES: DeviceList = { version: 0, registrations: [] };

/**
 * The list with `device` registered throughout the scope, which is `list` itself if that holds already. It refuses a
 * device past `devicesMax`.
 */
export function withDevice(
  list: DeviceList,
  member: string,
  device: string,
  scope: DeviceScope,
  devicesMax: number,
): DeviceList {
  const lacking = lackingPrefixes(list, device, scope);
  if (lacking.length === 0) return list;
  for (const prefix of lacking) {
    const names = new Set(list.registrations.filter((one) => overlaps(one, prefix)).map((one) => one.device));
    if (names.has(device) || names.size < devicesMax) continue;
    const taken = [...names].map((name) => quote(name)).join(", ");
    const problem = `${quote(member)} has no place for the device ${quote(device)}: ForgetDevice frees one of ${taken}`;
    throw limitReached("member_devices_max", devicesMax, problem);
  }
  const id = list.version + 1;
  const added = lacking.map((prefix) => ({ device, prefix, except: [], id }));
  return { version: id, registrations: [...list.registrations, ...added] };
}

/**
 * The list with a place for `device` throughout the scope. The device that was unused for longest gives way, but only
 * in the rooms where the new one is registered.
 */
export function withPlaceFor(
  found: DeviceList,
  device: string,
  scope: DeviceScope,
  devicesMax: number,
): DeviceList {
  let list = found;
  const makePlace = (prefix: string, isRival: typeof covers, replacedMax: number): void => {
    const rivals = usesOf(list.registrations.filter((one) => one.device !== device && isRival(one, prefix)));
    const excess = Math.min(replacedMax, Math.max(0, rivals.length + 1 - devicesMax));
    for (const { name } of rivals.sort((a, b) => a.usedMs - b.usedMs).slice(0, excess))
      list = withoutDevice(list, name, [prefix]);
  };
  for (const prefix of lackingPrefixes(found, device, scope)) {
    makePlace(prefix, overlaps, 1);
    // Narrower tokens may each have filled their own rooms.
    const within = list.registrations.map((one) => one.prefix).filter((one) => one.startsWith(prefix));
    for (const part of new Set([prefix, ...within])) makePlace(part, covers, Infinity);
  }
  return list;
}

/** Whether `device` is registered throughout the scope. */
export function hasPlace({ name, list }: Device, scope: DeviceScope): boolean {
  return lackingPrefixes(list, name, scope).length === 0;
}

/** The devices that have a place in any room under `prefixes`, by name. */
export function devicesUnder({ registrations }: DeviceList, prefixes: readonly string[]): DeviceUse[] {
  const seen = registrations.filter((one) => prefixes.some((prefix) => overlaps(one, prefix)));
  return usesOf(seen).sort((a, b) => compareText(a.name, b.name));
}

/** The registrations that a call of the device goes by. */
export function usedBy(list: DeviceList, device: string, { prefixes, room }: DeviceScope): Registration[] {
  const isUsed = (one: Registration): boolean =>
    room === undefined ? prefixes.some((prefix) => overlaps(one, prefix)) : covers(one, room);
  return list.registrations.filter((one) => one.device === device && isUsed(one));
}

/** The list without `device` in the rooms under `prefixes`. It is `list` itself if that holds already. */
export function withoutDevice(list: DeviceList, device: string, prefixes: readonly string[]): DeviceList {
  let changed = false;
  const registrations = list.registrations.flatMap((one) => {
    const going = one.device === device ? prefixes.filter((prefix) => overlaps(one, prefix)) : [];
    if (going.length === 0) return [one];
    changed = true;
    const whole = going.some((prefix) => one.prefix.startsWith(prefix));
    return whole ? [] : [{ ...one, except: [...one.except, ...going] }];
  });
  return changed ? { version: list.version + 1, registrations } : list;
}

/**
 * The list without any device under `prefixes`. If they cover every room, no mark is left that an id could be
 * taken for, so the list starts again and need not be stored.
 */
export function withoutAnyDevice(list: DeviceList, prefixes: readonly string[]): DeviceList {
  if (prefixes.includes("")) return list.version === 0 ? list : NO_DEVICES;
  return list.registrations.reduce((left, { device }) => withoutDevice(left, device, prefixes), list);
}

/** A cursor's marks, less those of forgotten devices. A mark that is newer than the list is kept. */
export function standingMarks(cursor: Cursor, room: string, list: DeviceList): DeviceMark[] {
  const stands = ({ device, registration }: DeviceMark): boolean =>
    registration > list.version ||
    list.registrations.some((one) => one.id === registration && one.device === device && covers(one, room));
  return cursor.devices?.filter(stands) ?? [];
}

/**
 * The seq that delivery goes on after. With no device, that is the member's own delivered mark. A device with no mark
 * starts where the membership did or after `skippedSeq`, whichever is later.
 */
export function deliveredTo(
  device: Device | undefined,
  cursor: Cursor,
  room: string,
  skippedSeq = 0,
): number {
  if (!device) return cursor.deliveredSeq;
  const mark = standingMarks(cursor, room, device.list).find((one) => one.device === device.name);
  return mark?.deliveredSeq ?? Math.max(skippedSeq, cursor.startSeq ?? cursor.readSeq);
}

/**
 * The cursor with a device's mark at `seq`, and without the marks of forgotten devices. A cursor of format 1
 * gets its `startSeq` here, so that what this device reads does not move the start of the others.
 */
export function withMark(cursor: Cursor, room: string, { name, list }: Device, seq: number): Cursor {
  const marks = standingMarks(cursor, room, list);
  const earlier = marks.find(({ device }) => device === name);
  const registration = earlier?.registration ?? registrationFor(list, name, room);
  const mark = { device: name, deliveredSeq: seq, registration };
  return {
    ...cursor,
    startSeq: cursor.startSeq ?? cursor.readSeq,
    devices: earlier ? marks.map((one) => (one === earlier ? mark : one)) : [...marks, mark],
  };
}

/** The id under which a device is registered in a room, or in all the rooms under a prefix. 0 if it is not. */
export function registrationFor(list: DeviceList, device: string, within: string): number {
  return list.registrations.find((one) => one.device === device && covers(one, within))?.id ?? 0;
}

/** In the order in which the devices were registered. */
function usesOf(registrations: readonly Registration[]): DeviceUse[] {
  const latest = new Map<string, number>();
  for (const { device, usedMs = 0 } of registrations)
    latest.set(device, Math.max(usedMs, latest.get(device) ?? 0));
  return [...latest].map(([name, usedMs]) => ({ name, usedMs }));
}

function lackingPrefixes(list: DeviceList, device: string, { prefixes, room }: DeviceScope): string[] {
  if (room === undefined) return [...new Set(prefixes)].filter((one) => !registrationFor(list, device, one));
  if (registrationFor(list, device, room)) return [];
  // A device that comes back where it was forgotten fills just that gap, so that the list does not keep growing.
  const gaps = list.registrations.flatMap((one) => (one.device === device ? one.except : []));
  const around = [...prefixes, ...gaps].filter((prefix) => room.startsWith(prefix));
  return around.sort((a, b) => b.length - a.length).slice(0, 1);
}

function covers({ prefix, except }: Registration, within: string): boolean {
  return within.startsWith(prefix) && !except.some((gap) => within.startsWith(gap));
}

function overlaps(registration: Registration, prefix: string): boolean {
  return registration.prefix.startsWith(prefix) || covers(registration, prefix);
}
