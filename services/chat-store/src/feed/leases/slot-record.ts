import type { FeedTools } from "../feed-tools.js";
import { NO_WORKERS, type RaisedFloor, raised, type SlotTable, slotTableKey } from "./slots.js";

export async function readSlots({ records }: FeedTools, groupId: string): Promise<SlotTable> {
  return (await records.read<SlotTable>(slotTableKey(groupId))) ?? NO_WORKERS;
}

/** For a caller that has no lease to store the floor with. */
export async function raiseFloors(tools: FeedTools, groupId: string, floor: RaisedFloor): Promise<void> {
  await tools.records.update<SlotTable>(slotTableKey(groupId), (table = NO_WORKERS) => {
    tools.era.requireCurrent();
    return { ...table, floors: raised(table.floors, floor) };
  });
}

/** The ids of a group's workers on all replicas, but for those whose leases look to have run out. */
export function liveWorkers({ replica, conf, storage }: FeedTools, { leases }: SlotTable): string[] {
  return Object.entries(leases)
    .filter(([id, { renewedMs }]) =>
      storage.exclusive ? id === replica : Date.now() - renewedMs < conf.group_lease_ms,
    )
    .flatMap(([, { workers }]) => workers);
}
