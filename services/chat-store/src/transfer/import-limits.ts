import type { ImportRoomRequest } from "@postroom/contracts/plain-chat";
import { PAYLOAD_BYTES_MAX } from "@postroom/server/rows";
import type { ChatConf } from "../conf.js";

const NO_BUDGETS = { room_bytes_cliff: Infinity, room_msgs_cliff: Infinity };

/**
 * What a store could hold under any conf. A backup may be past this conf's limits, because they have been lowered, or
 * because a member swapped a device while its rooms were read.
 */
const OF_ANY_STORE = {
  ...NO_BUDGETS,
  body_bytes_max: PAYLOAD_BYTES_MAX,
  metadata_bytes_max: 2 ** 18,
  message_edits_max: 10_000,
  member_devices_max: 1024,
  member_metadata_bytes_max: 2 ** 14,
  message_mentions_max: 10_000,
  reaction_bytes_max: 256,
  reaction_bodies_max: 1000,
  // Lets the room keep its retention. The store acts on that only if its own conf allows erasure.
  allow_erase: true,
};
/** The row has no ceiling, but an import has all of a room's cursors in memory. */
const RESTORED_MEMBERS_MAX = 2 ** 22;

/** The conf with the limits that an import is held to. */
export function importLimits(
  conf: ChatConf,
  { restore, pastBudgets }: Partial<Pick<ImportRoomRequest, "restore" | "pastBudgets">>,
): ChatConf {
  if (!restore) return pastBudgets ? { ...conf, ...NO_BUDGETS } : conf;
  return {
    ...conf,
    ...OF_ANY_STORE,
    room_members_max: Math.max(conf.room_members_max, RESTORED_MEMBERS_MAX),
  };
}
