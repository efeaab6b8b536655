import { compareText } from "@postroom/shared/text";
import type { RoomActivity } from "../rules/room.js";

/** A room's place among a member's conversations. It only ever moves towards the front. */
export type Rank = Pick<RoomActivity, "name" | "activityMs">;

export function byRank(a: Rank, b: Rank): number {
  return b.activityMs - a.activityMs || compareText(a.name, b.name);
}
