import type { GroupRoom } from "@postroom/contracts/plain-chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { atEndOf } from "../../delivery/engine/bookmark.js";
import { asDamage, ROOMS_AT_ONCE, stateOf } from "../../delivery/engine/reading.js";
import type { RoomState } from "../../rules/room-state.js";
import { ChangeScan } from "../change-scan.js";
import type { FeedTools } from "../feed-tools.js";
import { raiseFloors } from "../leases/slot-record.js";
import { ALL_SLOTS } from "../leases/slots.js";
import { Bookmarks, type StoredBookmark } from "./bookmarks.js";
import { awaitsRoom, fit, type GroupBookmark, isGone, unfitted } from "./fit.js";
import type { Group } from "./group-list.js";
import { PassedOver } from "./passed-over.js";

/** Gives a new group a bookmark at the end of every room. */
export async function startFromNow(
  tools: FeedTools,
  groupId: string,
  prefix: string,
  call: Pick<Call, "turn">,
): Promise<void> {
  const scan = new ChangeScan(tools.storage, prefix, null);
  const atEnd = (state: RoomState) => ({ ...atEndOf(state), createdMs: state.createdMs, unsent: 1 });
  while (!scan.done) {
    const rooms = (await scan.nextPage()).map(([room]) => ({ room }));
    const begun = (await withStates(tools, rooms, call)).filter(
      ({ state }) => !isGone(state) && state.headSeq > 0,
    );
    await new Bookmarks(tools, groupId).fill(begun.map(({ room, state }) => [room, atEnd(state)]));
  }
  await raiseFloors(tools, groupId, { slots: ALL_SLOTS, point: scan.reached ?? 0 });
}

/**
 * Gives a new group the bookmarks that another store exported. Its first worker then looks at every room. In the place
 * of a group, it has that one's bookmarks, and the export's only for rooms that came or may yet come from outside.
 */
export async function startFromExport(
  tools: FeedTools,
  groupId: string,
  pages: AsyncIterable<readonly GroupRoom[]>,
  replaced: Group | undefined,
  call: Pick<Call, "turn">,
): Promise<void> {
  const bookmarks = new Bookmarks(tools, groupId);
  const isFromOutside = ({ state }: { state: RoomState }): boolean =>
    state.version === 0 || (state.importedMs > 0 && state.incarnation === 0);
  for await (const page of pages) {
    await call.turn("bulk");
    const rooms = replaced ? (await withStates(tools, page, call)).filter(isFromOutside) : page;
    await bookmarks.fill(rooms.map((given) => [given.room, fromPortable(given)]));
  }
  if (replaced) {
    for await (const page of new Bookmarks(tools, replaced.id).pages())
      await bookmarks.fill(page.map(({ room, bookmark }) => [room, bookmark]));
    await new PassedOver(tools, groupId).add(await new PassedOver(tools, replaced.id).read());
  }
  tools.era.requireCurrent();
}

/** A group's bookmarks in a form that means the same in any store that has its rooms. */
export async function* exportedRooms(
  tools: FeedTools,
  group: Group,
  call: Pick<Call, "turn">,
): AsyncGenerator<GroupRoom[]> {
  const bookmarks = new Bookmarks(tools, group.id);
  for await (const page of bookmarks.pages()) {
    const rooms = await withStates(tools, page, call);
    yield rooms.flatMap(({ room, bookmark, state }) => toPortable(room, bookmark, state, group));
  }
  // Such a group passes the history of an imported room without a commit, so no record shows it.
  for (const scan = new ChangeScan(tools.storage, group.prefix, null); group.fromNow && !scan.done; ) {
    const names = (await scan.nextPage()).map(([room]) => ({ room }));
    const imported = (await withStates(tools, names, call)).filter(({ state }) => state.importedSeq > 0);
    const stored = await Promise.all(imported.map(({ room }) => bookmarks.get(room)));
    yield imported.flatMap(({ room, state }, at) =>
      stored[at] ? [] : toPortable(room, undefined, state, group),
    );
  }
}

function toPortable(
  room: string,
  stored: StoredBookmark | undefined,
  state: RoomState,
  group: Group,
): GroupRoom[] {
  const { bookmark, notice } = fit(state, stored, group);
  const destroyed = notice !== undefined && "destroyed" in notice && !stored?.unsent;
  const deletions = bookmark.deletions === state.deletedCount ? state.deletedCount - state.trimmedDeleted : 0;
  const given = stored && awaitsRoom(stored, state) ? stored : { ...bookmark, deletions };
  const portable = {
    room,
    createdMs: given.createdMs,
    throughSeq: given.seq,
    trimmedThroughSeq: given.trimmedSeq,
    deletedCount: given.deletions,
    destroyed,
  };
  return destroyed || given.createdMs > 0 ? [portable] : [];
}

function fromPortable(given: GroupRoom): GroupBookmark {
  if (given.destroyed) return unfitted(0, 0);
  const { createdMs, throughSeq, trimmedThroughSeq, deletedCount } = given;
  return unfitted(createdMs, throughSeq, trimmedThroughSeq, deletedCount);
}

/** A room whose counters are damaged is left out, so the group starts at its beginning if it is ever mended. */
export async function withStates<Item extends { readonly room: string }>(
  { storage }: FeedTools,
  items: readonly Item[],
  call: Pick<Call, "turn">,
): Promise<Array<Item & { state: RoomState }>> {
  const found: Array<Item & { state: RoomState }> = [];
  for (let at = 0; at < items.length; at += ROOMS_AT_ONCE) {
    await call.turn("bulk");
    const some = items.slice(at, at + ROOMS_AT_ONCE);
    const states = await Promise.all(
      some.map(({ room }) => Promise.resolve(storage.room(room)).then(stateOf, asDamage)),
    );
    for (const [index, state] of states.entries())
      if (!(state instanceof Error)) found.push({ ...(some[index] as Item), state });
  }
  return found;
}
