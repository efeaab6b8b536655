import type { Call } from "@postroom/server/rpc/handlers";
import type { Cursor, RoomActivity } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import { byRank, type Rank } from "../storage/rank.js";
import type { ChatStorage } from "../storage/storage.js";
import { liveRoom } from "./existing-room.js";
import { roomPages } from "./list-rooms.js";

/** Each search takes steps of this many rooms. Most members have fewer, and are done after one. */
const INBOX_ROOMS_PER_STEP = 128;
/** Passing over a room by rank costs about a quarter of reading one's counters. */
const RANKED_ROOMS_PER_STEP = 4 * INBOX_ROOMS_PER_STEP;

export interface JoinedRoom extends RoomActivity {
  readonly cursor: Cursor;
}

export interface WantedRooms {
  readonly member: string;
  /** None starts with another. */
  readonly prefixes: readonly string[];
  readonly after: Rank | undefined;
  readonly limit: number;
}

/** It yields after each step but the last. */
type Search = AsyncGenerator<void, JoinedRoom[]>;

/**
 * The first `limit` of a member's rooms that rank after `after`. Two searches take turns until one is done: through
 * the member's rooms under the prefixes, which suits few of those, and through all rooms by rank, which suits many.
 */
export async function recentRooms(
  storage: ChatStorage,
  wanted: WantedRooms,
  pace: Pick<Call, "turn">,
): Promise<JoinedRoom[]> {
  const searches = [throughInbox(storage, wanted), throughRanks(storage, wanted)];
  for (;;) {
    for (const search of searches) {
      const step = await search.next();
      if (step.done) return step.value;
    }
    await pace.turn("bulk");
  }
}

async function* throughInbox(storage: ChatStorage, wanted: WantedRooms): Search {
  const { member } = wanted;
  let first: JoinedRoom[] = [];
  for (const prefix of wanted.prefixes) {
    for await (const rooms of roomPages(storage, { member, prefix, limit: INBOX_ROOMS_PER_STEP })) {
      // The other search may finish first, and spare the opening of any of these.
      if (rooms.length === INBOX_ROOMS_PER_STEP) yield;
      first = await withBestOf(storage, wanted, first, rooms);
    }
  }
  return first;
}

async function* throughRanks(storage: ChatStorage, wanted: WantedRooms): Search {
  const { member, limit, prefixes } = wanted;
  let first: JoinedRoom[] = [];
  const step = async (after: Rank | undefined): Promise<Rank | undefined> => {
    const { rooms, reached } = await storage.listByRank({
      member,
      after,
      limit,
      scanMax: RANKED_ROOMS_PER_STEP,
    });
    const covered = rooms.filter(({ name }) => prefixes.some((prefix) => name.startsWith(prefix)));
    first = await withBestOf(storage, wanted, first, covered);
    return first.length < limit ? reached : undefined;
  };
  let reached = await step(wanted.after);
  if (!reached) return first;
  while (reached) {
    yield;
    reached = await step(reached);
  }
  // A room that got a message meanwhile has moved past the search, to the front.
  if (!wanted.after) await step(undefined);
  return first;
}

/** The best of the rooms found so far and of some more. Only those among the best are opened. */
async function withBestOf(
  storage: ChatStorage,
  { member, after, limit }: WantedRooms,
  first: readonly JoinedRoom[],
  rooms: readonly RoomActivity[],
): Promise<JoinedRoom[]> {
  const ifJoined = async ({ name, version, activityMs }: RoomActivity): Promise<JoinedRoom | undefined> => {
    const cursor = await (await liveRoom(storage, name, version))?.cursor(member);
    return cursor?.joined ? { name, version, activityMs, cursor } : undefined;
  };
  const cut = first[limit - 1];
  const candidates = rooms
    .filter((one) => (!after || byRank(after, one) < 0) && (!cut || byRank(one, cut) < 0))
    .sort(byRank);
  const found: JoinedRoom[] = [];
  while (found.length < limit && candidates.length > 0) {
    const checks = candidates
      .splice(0, limit - found.length)
      .map((one) => ifJoined(one).catch(unlessDamaged));
    for (const one of await Promise.all(checks)) if (one) found.push(one);
  }
  const latest = new Map([...first, ...found].map((one) => [one.name, one]));
  return [...latest.values()].sort(byRank).slice(0, limit);
}
