import type { Call } from "@postroom/server/rpc/handlers";
import { compareText } from "@postroom/shared/text";
import { liveRoom } from "../read/existing-room.js";
import type { Cursor, RoomActivity } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import type { ChatStorage } from "../storage/storage.js";
import { outermost } from "./list-rooms.js";

const ROOMS_PER_TURN = 1024;

/** A room's place among a member's conversations. It only ever moves towards the front. */
export type Rank = Pick<RoomActivity, "name" | "activityMs">;

export interface JoinedRoom extends RoomActivity {
  readonly cursor: Cursor;
}

/** The first `limit` of a member's rooms that rank after `after`. Only those among the first are opened. */
export async function recentRooms(
  storage: ChatStorage,
  member: string,
  { after, limit }: { after: Rank | undefined; limit: number },
  call: Pick<Call, "turn" | "grant">,
): Promise<JoinedRoom[]> {
  const ifJoined = async (one: RoomActivity): Promise<JoinedRoom[]> => {
    const cursor = await (await liveRoom(storage, one.name, one.version))?.cursor(member);
    return cursor?.joined
      ? [{ name: one.name, version: one.version, activityMs: one.activityMs, cursor }]
      : [];
  };
  let first: JoinedRoom[] = [];
  for (const prefix of outermost(call.grant.prefixes)) {
    for (let from: string | undefined = ""; from !== undefined; ) {
      const rooms: RoomActivity[] = await storage.list({
        member,
        prefix,
        after: from,
        limit: ROOMS_PER_TURN,
      });
      const cut = first[limit - 1];
      const candidates = rooms
        .filter((one) => (!after || byRank(after, one) < 0) && (!cut || byRank(one, cut) < 0))
        .sort(byRank);
      for (let found = 0; found < limit && candidates.length > 0; ) {
        const checks = candidates.splice(0, limit - found).map((one) => ifJoined(one).catch(unlessDamaged));
        const joined = (await Promise.all(checks)).flatMap((one) => one ?? []);
        first = first.concat(joined);
        found += joined.length;
      }
      first = first.sort(byRank).slice(0, limit);
      from = rooms[ROOMS_PER_TURN - 1]?.name;
      if (from !== undefined) await call.turn("bulk");
    }
  }
  return first;
}

function byRank(a: Rank, b: Rank): number {
  return b.activityMs - a.activityMs || compareText(a.name, b.name);
}
