import type { StoredRoom } from "../layout/stored-room.js";
import type { PageChurn, PageTree } from "./page-tree.js";
import type { RecordContent } from "./record.js";

/** Writes a room's recent commits into its tree. Nobody sees the new pages until the result is in the log. */
export async function checkpoint(room: StoredRoom, tree: PageTree, churn: PageChurn): Promise<RecordContent> {
  const { state, greatestKey, entries, damage } = await room.checkpoint();
  if (damage) throw damage;
  const { root } = await tree.with(entries, churn);
  return {
    root,
    greatestKey,
    commit: { room: room.name, state, rows: [], keys: [], cursors: [], tombstones: [] },
  };
}
