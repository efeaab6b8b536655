import type { RoomState } from "../../rules/room-state.js";
import type { FeedTools } from "../feed-tools.js";
import { WorkerRecords } from "../positions/worker-records.js";
import { Bookmarks } from "./bookmarks.js";
import { holdsNothing } from "./fit.js";
import { PassedOver } from "./passed-over.js";

/**
 * Takes the names of destroyed rooms out of the records of every group that needs no notice of them, and gives the
 * names that no group needs. A group is told of the others by their markers, which must keep their names until then.
 */
export async function releaseNames(
  tools: FeedTools,
  markers: ReadonlyMap<string, RoomState>,
): Promise<string[]> {
  const needed = new Set<string>();
  for (const { id, prefix } of await tools.groups.list()) {
    const bookmarks = new Bookmarks(tools, id);
    const released = new Set<string>();
    const release = async ([room, marker]: [string, RoomState]): Promise<void> => {
      const kept = await bookmarks.change(room, (stored) => {
        const isOfDestroyed = stored?.unsent && stored.incarnation < marker.incarnation;
        return isOfDestroyed || (stored && holdsNothing(stored, marker)) ? null : undefined;
      });
      (kept ? needed : released).add(room);
    };
    await Promise.all([...markers].filter(([room]) => room.startsWith(prefix)).map(release));
    if (released.size === 0) continue;
    await new PassedOver(tools, id).forget(released);
    await WorkerRecords.forget(tools, id, released);
  }
  return [...markers.keys()].filter((room) => !needed.has(room));
}
