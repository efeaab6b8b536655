import type { GroupRoom } from "@postroom/contracts/chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { atEndOf, type Bookmark, isAheadOf } from "../../delivery/engine/bookmark.js";
import { asDamage, ROOMS_AT_ONCE, stateOf } from "../../delivery/engine/reading.js";
import type { RoomState } from "../../rules/room.js";
import { ChangeScan } from "../change-scan.js";
import type { FeedTools } from "../feed-tools.js";
import { raiseFloors } from "../leases/slot-record.js";
import { ALL_SLOTS } from "../leases/slots.js";
import { Bookmarks, DESTROYED_ELSEWHERE, UNREAD } from "./bookmarks.js";

type Turns = Pick<Call, "turn">;
export type PortableRoom = Omit<GroupRoom, "$typeName" | "$unknown">;

/** Gives a new group a bookmark at the end of every room. */
export async function startFromNow(
  tools: FeedTools,
  groupId: string,
  prefix: string,
  call: Turns,
): Promise<void> {
  const scan = new ChangeScan(tools.storage, prefix, null);
  async function* pages(): AsyncGenerator<Array<{ room: string }>> {
    while (!scan.done) yield (await scan.nextPage()).map(([room]) => ({ room }));
  }
  await fill(tools, groupId, pages(), call, (_, state) => (state.headSeq > 0 ? atEndOf(state) : undefined));
  await raiseFloors(tools, groupId, { slots: ALL_SLOTS, point: scan.reached ?? 0 });
}

/** Gives a new group the bookmarks that another store exported. Its first worker then looks at every room. */
export function startFromExport(
  tools: FeedTools,
  groupId: string,
  pages: AsyncIterable<readonly PortableRoom[]>,
  call: Turns,
): Promise<void> {
  return fill(tools, groupId, pages, call, fromPortable);
}

/** A group's bookmarks in a form that means the same in any store that has its rooms. */
export async function* exportedRooms(
  tools: FeedTools,
  groupId: string,
  call: Turns,
): AsyncGenerator<PortableRoom[]> {
  for await (const page of new Bookmarks(tools, groupId).pages()) {
    const started = page.filter(([, { seq }]) => seq > 0).map(([room, bookmark]) => ({ room, bookmark }));
    const rooms: PortableRoom[] = [];
    for await (const [{ room, bookmark }, state] of withStates(tools, started, call))
      rooms.push(toPortable(room, bookmark, state));
    if (rooms.length > 0) yield rooms;
  }
}

function toPortable(room: string, bookmark: Bookmark, state: RoomState): PortableRoom {
  return {
    room,
    createdMs: BigInt(state.createdMs),
    throughSeq: BigInt(bookmark.seq),
    trimmedThroughSeq: BigInt(bookmark.trimmedSeq),
    deletedCount: BigInt(
      bookmark.deletions === state.deletedCount ? state.deletedCount - state.trimmedDeleted : 0,
    ),
    destroyed: bookmark.incarnation !== state.incarnation || isAheadOf(bookmark, state),
  };
}

function fromPortable(given: PortableRoom, state: RoomState): Bookmark | undefined {
  const exists = state.version > 0;
  if (given.destroyed || state.destroyed || (exists && Number(given.createdMs) !== state.createdMs))
    return DESTROYED_ELSEWHERE;
  if (!exists) return undefined;
  const seq = Math.min(Number(given.throughSeq), state.headSeq);
  const trimmedSeq = Math.min(Number(given.trimmedThroughSeq), state.firstSeq - 1, seq);
  // With a trim in between, equal counts could be of different deletions.
  const knowsDeletions =
    trimmedSeq === state.firstSeq - 1 &&
    Number(given.deletedCount) === state.deletedCount - state.trimmedDeleted;
  return { ...(knowsDeletions ? atEndOf(state) : UNREAD), incarnation: state.incarnation, seq, trimmedSeq };
}

async function fill<Item extends { readonly room: string }>(
  tools: FeedTools,
  groupId: string,
  pages: AsyncIterable<readonly Item[]>,
  call: Turns,
  bookmarkOf: (item: Item, state: RoomState) => Bookmark | undefined,
): Promise<void> {
  const bookmarks = new Bookmarks(tools, groupId);
  for await (const page of pages) {
    const found = new Map<string, Bookmark>();
    for await (const [item, state] of withStates(tools, page, call)) {
      const bookmark = bookmarkOf(item, state);
      if (bookmark) found.set(item.room, bookmark);
    }
    await bookmarks.save(found);
  }
  tools.timeline.requireCurrent();
}

/** A room whose counters are damaged is left out, so the group starts at its beginning if it is ever mended. */
async function* withStates<Item extends { readonly room: string }>(
  { storage }: FeedTools,
  items: readonly Item[],
  call: Turns,
): AsyncGenerator<[Item, RoomState]> {
  for (let at = 0; at < items.length; at += ROOMS_AT_ONCE) {
    await call.turn("bulk");
    const some = items.slice(at, at + ROOMS_AT_ONCE);
    const states = await Promise.all(some.map(({ room }) => storage.room(room).then(stateOf, asDamage)));
    for (const [index, state] of states.entries())
      if (!(state instanceof Error)) yield [some[index] as Item, state];
  }
}
