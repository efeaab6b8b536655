import { crc32 } from "node:zlib";
import type { Point } from "../../storage/change-log.js";

/** Workers share a group's rooms in this many parts. It is part of the stored format. */
export const SLOTS = 64;
export const ALL_SLOTS: readonly number[] = Array.from({ length: SLOTS }, (_, slot) => slot);

/** Each room in which a group has something left to commit has changed since this point. Null stands for any room. */
export type Floor = Point | null;

export interface RaisedFloor {
  readonly slots: readonly number[];
  readonly point: Point;
}

export function slotOf(room: string): number {
  return crc32(room) % SLOTS;
}

/** A replica's claim to the slots of its workers. It lasts for as long as the replica keeps renewing it. */
export interface Lease {
  /** Rises with each renewal. The others time the rises with their own clocks. */
  readonly renewals: number;
  /** By the replica's own clock. No lease is ended by it: it only says which workers count as live. */
  readonly renewedMs: number;
  readonly workers: readonly string[];
}

/** The stored record of a group's slots. */
export interface SlotTable {
  /** By replica. */
  readonly leases: Readonly<Record<string, Lease>>;
  /** For each slot, the id of its worker, or empty. */
  readonly owners: readonly string[];
  /** By slot. */
  readonly floors: readonly Floor[];
}

export const NO_WORKERS: SlotTable = {
  leases: {},
  owners: Array<string>(SLOTS).fill(""),
  floors: Array<Floor>(SLOTS).fill(null),
};

export function slotTableKey(groupId: string): string {
  return `group/${groupId}/slots`;
}

/** What one replica has to say when it renews its lease. */
export interface Renewal {
  readonly replica: string;
  readonly nowMs: number;
  /** Its workers, each with the slots that it has finished handing over. */
  readonly workers: ReadonlyMap<string, readonly number[]>;
  readonly workersMax: number;
  /** The other replicas whose leases have run out. */
  readonly lapsed: readonly string[];
  readonly floors: readonly Floor[];
}

/** The table after a renewal. A worker that would pass `workersMax` is left out. Only free slots are taken. */
export function renewed(table: SlotTable, renewal: Renewal): SlotTable {
  const { replica, nowMs, workersMax, lapsed } = renewal;
  const own = table.leases[replica];
  const others = Object.fromEntries(
    Object.entries(table.leases).filter(([id]) => id !== replica && !lapsed.includes(id)),
  );
  const staying = own?.workers.filter((id) => renewal.workers.has(id)) ?? [];
  const vacancies = Math.max(0, workersMax - workersOf(others).length - staying.length);
  const workers = [
    ...staying,
    ...[...renewal.workers.keys()].filter((id) => !staying.includes(id)).slice(0, vacancies),
  ];
  const lease = { renewals: (own?.renewals ?? 0) + 1, renewedMs: nowMs, workers };
  const leases = workers.length > 0 ? { ...others, [replica]: lease } : others;

  const present = workersOf(leases);
  const owners = table.owners.map((id, slot) =>
    present.includes(id) && !renewal.workers.get(id)?.includes(slot) ? id : "",
  );
  for (const id of workers) {
    const lacking = shareOf(id, leases) - slotsOf(id, owners).length;
    for (const slot of slotsOf("", owners).slice(0, Math.max(0, lacking))) owners[slot] = id;
  }
  return {
    leases,
    owners,
    floors: table.floors.map((floor, slot) => higher(floor, renewal.floors[slot] ?? null)),
  };
}

export function raised(floors: readonly Floor[], { slots, point }: RaisedFloor): Floor[] {
  return floors.map((floor, slot) => (slots.includes(slot) ? higher(floor, point) : floor));
}

export function higher(a: Floor, b: Floor): Floor {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}

export function lowest(floors: readonly Floor[]): Floor {
  return floors.reduce((a, b) => (a === null || b === null ? null : Math.min(a, b)));
}

export function workersOf(leases: SlotTable["leases"]): string[] {
  return Object.values(leases).flatMap(({ workers }) => workers);
}

export function slotsOf(worker: string, owners: SlotTable["owners"]): number[] {
  return owners.flatMap((id, slot) => (id === worker ? [slot] : []));
}

/** How many slots a worker is due. The shares differ by one at most, and add up to all. */
export function shareOf(worker: string, leases: SlotTable["leases"]): number {
  const all = workersOf(leases).sort();
  return Math.floor(SLOTS / all.length) + Number(all.indexOf(worker) < SLOTS % all.length);
}
