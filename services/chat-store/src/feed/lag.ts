import { liveRoom } from "../read/existing-room.js";
import { lagOf, UNREAD } from "./bookmark.js";
import { Bookmarks } from "./bookmarks.js";
import { ChangeScan, SCAN_PAGE_ROOMS } from "./change-scan.js";
import type { Group } from "./directory.js";
import type { FeedTools } from "./feed-tools.js";
import { earliest } from "./points.js";
import { asDamage, stateOf } from "./room-step.js";
import { NO_WORKERS, type SlotTable, slotTableKey } from "./slots.js";

const ROOMS_AT_ONCE = 64;

export interface Standing {
  readonly workers: number;
  /** The messages past the group's stored bookmarks. */
  readonly lag: number;
  /** Counting stopped at lag_rooms_max. */
  readonly lagIsPartial: boolean;
}

/** Counts from what is stored, so any replica gives the same. `turn` is asked before each short step. */
export async function standingOf(
  tools: FeedTools,
  group: Group,
  turn: () => Promise<unknown>,
): Promise<Standing> {
  const { storage, records, conf } = tools;
  const table = (await records.read<SlotTable>(slotTableKey(group.id))) ?? NO_WORKERS;
  const bookmarks = new Bookmarks(records, group.id);
  const scan = new ChangeScan(storage, group.prefix, earliest(table.floors));
  const lags = new Map<string, number>();
  const count = async (name: string, version: number | undefined): Promise<void> => {
    const [room, bookmark] = await Promise.all([liveRoom(storage, name, version), bookmarks.get(name)]);
    lags.set(name, room ? lagOf(bookmark ?? UNREAD, stateOf(room)) : 0);
  };
  let left = 0;
  for (let looked = 0; !scan.done && looked < conf.lag_rooms_max; looked += SCAN_PAGE_ROOMS) {
    const rooms = await scan.nextPage();
    left = rooms.splice(conf.lag_rooms_max - looked).length;
    while (rooms.length > 0) {
      await turn();
      await Promise.all(rooms.splice(0, ROOMS_AT_ONCE).map((room) => count(...room).catch(asDamage)));
    }
  }
  return {
    workers: liveWorkers(tools, table),
    lag: [...lags.values()].reduce((sum, lag) => sum + lag, 0),
    lagIsPartial: !scan.done || left > 0,
  };
}

function liveWorkers({ replica, conf }: FeedTools, { leases }: SlotTable): number {
  return Object.entries(leases)
    .filter(([id, { renewedMs }]) =>
      conf.store !== "embedded" ? Date.now() - renewedMs < conf.group_lease_ms : id === replica,
    )
    .reduce((sum, [, { workers }]) => sum + workers.length, 0);
}
