import type { Call } from "@postroom/server/rpc/handlers";
import { compareText } from "@postroom/shared/text";
import { activityMs } from "../rules/room.js";
import { unlessDamaged } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

const ROOMS_PER_TURN = 1024;

/** A room's place among a member's conversations. It only ever moves towards the front. */
export interface Rank {
  readonly name: string;
  readonly activityMs: number;
}

/** A room of an inbox, with the version that was current when it was ranked. */
export interface Ranked extends Rank {
  readonly version: number;
}

/** The first `limit` of a member's rooms that rank after `after`. It may name rooms that the member has left. */
export async function recentRooms(
  storage: ChatStorage,
  member: string,
  { after, limit }: { after: Rank | undefined; limit: number },
  call: Pick<Call, "turn" | "grant">,
): Promise<Ranked[]> {
  let first: Ranked[] = [];
  for (const prefix of outermost(call.grant.prefixes)) {
    for (let from: string | undefined = ""; from !== undefined; ) {
      const names = await storage.inboxNames(member, from, ROOMS_PER_TURN, prefix);
      const rooms = await Promise.all(names.map((name) => storage.room(name).catch(unlessDamaged)));
      for (const room of rooms) {
        if (!room) continue;
        const ranked = { name: room.name, activityMs: activityMs(room.state), version: room.state.version };
        if (!after || byRank(after, ranked) < 0) first.push(ranked);
      }
      first = first.sort(byRank).slice(0, limit);
      from = names[ROOMS_PER_TURN - 1];
      if (from !== undefined) await call.turn("bulk");
    }
  }
  return first;
}

function byRank(a: Rank, b: Rank): number {
  return b.activityMs - a.activityMs || compareText(a.name, b.name);
}

/** Prefixes that cover the same names, each name once. */
function outermost(prefixes: readonly string[]): string[] {
  return [...new Set(prefixes)].filter(
    (one) => !prefixes.some((other) => other !== one && one.startsWith(other)),
  );
}
