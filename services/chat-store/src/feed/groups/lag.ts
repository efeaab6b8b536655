import { lagOf } from "../../delivery/engine/bookmark.js";
import { asDamage, ROOMS_AT_ONCE, stateOf } from "../../delivery/engine/reading.js";
import { ChangeScan, SCAN_PAGE_ROOMS } from "../change-scan.js";
import type { FeedTools } from "../feed-tools.js";
import { liveWorkers, readSlots } from "../leases/slot-record.js";
import { lowest } from "../leases/slots.js";
import { Bookmarks } from "./bookmarks.js";
import { fit } from "./fit.js";
import type { Group } from "./group-list.js";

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
  const { storage, conf } = tools;
  const table = await readSlots(tools, group.id);
  const bookmarks = new Bookmarks(tools, group.id);
  const scan = new ChangeScan(storage, group.prefix, lowest(table.floors));
  const lags = new Map<string, number>();
  const count = async (name: string, version: number): Promise<void> => {
    const [room, bookmark] = await Promise.all([storage.room(name, version), bookmarks.get(name)]);
    const state = stateOf(room);
    // After a notice of a destroy, it takes a second fit to find where a later room of the name starts.
    lags.set(name, lagOf(fit(state, fit(state, bookmark, group).bookmark, group).bookmark, state));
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
    workers: liveWorkers(tools, table).length,
    lag: [...lags.values()].reduce((sum, lag) => sum + lag, 0),
    lagIsPartial: !scan.done || left > 0,
  };
}
