import type { Call } from "@postroom/server/rpc/handlers";
import { liveRoom } from "../read/existing-room.js";
import type { JoinedRoom, WantedRooms } from "../read/recent-rooms.js";
import { unlessDamaged } from "../storage/damage.js";
import { byRank } from "../storage/rank.js";
import type { ChatStorage, UnreadRoom } from "../storage/storage.js";
import { roomBadge } from "./room-badge.js";

const COUNTED_PER_TURN = 64;

/** As `recentRooms`, but only the rooms in which the member's badge is not 0. It opens none that is read to its head. */
export async function badgedRooms(
  storage: ChatStorage,
  { member, prefixes, after, limit }: WantedRooms,
  pace: Pick<Call, "turn">,
): Promise<JoinedRoom[]> {
  const hasBadge = async ({ name, version, cursor: known }: UnreadRoom): Promise<boolean> => {
    const room = await liveRoom(storage, name, version);
    const cursor = room?.state.version === version ? known : await room?.cursor(member);
    return !!room && !!cursor?.joined && (await roomBadge(room, cursor, 1)).badge > 0;
  };
  const candidates = (await storage.unreadRooms(member))
    .filter((one) => prefixes.some((prefix) => one.name.startsWith(prefix)))
    .filter((one) => !after || byRank(after, one) < 0)
    .sort(byRank);
  const found: JoinedRoom[] = [];
  for (let at = 0; at < candidates.length && found.length < limit; ) {
    if (at > 0) await pace.turn("bulk");
    const step = candidates.slice(at, at + (at === 0 ? Math.min(limit, COUNTED_PER_TURN) : COUNTED_PER_TURN));
    const badged = await Promise.all(step.map((one) => hasBadge(one).catch(unlessDamaged)));
    found.push(...step.filter((_, index) => badged[index]));
    at += step.length;
  }
  return found.slice(0, limit);
}
