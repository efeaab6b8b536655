import { setImmediate as nextTurn } from "node:timers/promises";
import { compareText } from "@postroom/shared/text";
import { activityOf, type RoomActivity } from "../../rules/room.js";
import { unlessDamaged } from "../damage.js";
import { PAST_HIDDEN } from "../hidden-name.js";
import { byRank, type Rank } from "../rank.js";
import type { RankedRooms, RankQuery, RoomQuery } from "../storage.js";
import type { DiskWriter } from "./disk-writer.js";
import type { Inboxes } from "./inboxes.js";
import type { OpenRooms } from "./open-rooms.js";
import type { Tables } from "./tables.js";

const NAMES_PER_TURN = 2048;

interface Parts {
  readonly tables: Tables;
  readonly rooms: OpenRooms;
  readonly inboxes: Inboxes;
  readonly writer: DiskWriter;
}

/** Lists rooms from LMDB, with those that changed since their checkpoints laid over them. It opens none. */
export class RoomLists {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async byName(query: RoomQuery): Promise<RoomActivity[]> {
    const { rooms, inboxes } = this.#parts;
    const { member, prefix, after, limit, markers } = query;
    if (member === undefined) {
      const names = markers ? this.#namesWithMarkers(query) : await this.#liveNames(query);
      return names.map((name) => activityOf(name, rooms.stateOf(name)));
    }
    const listed: RoomActivity[] = [];
    for (const name of await inboxes.names(member, after, limit, prefix)) {
      const state = rooms.stateOf(name);
      // The inboxes that a destroy could not clear, as the room's cursors were damaged, are cleared here.
      if (state?.incarnation !== 0 && (await this.#dropIfNotJoined(member, name))) return this.byName(query);
      listed.push(activityOf(name, state));
    }
    return listed;
  }

  byRank({ member, after, limit, scanMax }: RankQuery): RankedRooms {
    const { tables, rooms, inboxes } = this.#parts;
    const found: RoomActivity[] = [];
    let reached: Rank | undefined;
    const scan = (ranks: Iterable<Rank>, unsaved: boolean): void => {
      let [scansLeft, roomsLeft] = [scanMax, limit];
      for (const rank of ranks) {
        const { name } = rank;
        if (reached && byRank(reached, rank) < 0) return;
        if (rooms.isUnsaved(name) === unsaved && inboxes.has(member, name)) {
          found.push(activityOf(name, rooms.stateOf(name)));
          roomsLeft--;
        }
        if (--scansLeft === 0 || roomsLeft === 0) reached = rank;
      }
    };
    scan(rooms.unsavedRanks(after), true);
    scan(tables.rooms.ranks(after), false);
    const first = found
      .filter((one) => !reached || byRank(one, reached) <= 0)
      .sort(byRank)
      .slice(0, limit);
    return { rooms: first, reached: first[limit - 1] ?? reached };
  }

  async #liveNames({ prefix, after, limit }: RoomQuery): Promise<string[]> {
    const { tables, rooms } = this.#parts;
    const names: string[] = [];
    // Rooms destroyed since their checkpoints take places in a step but give no name, so the steps grow.
    for (let from = after, step = limit; ; step = Math.max(step, NAMES_PER_TURN)) {
      const next = firstOf(
        step,
        tables.rooms.roomNames(prefix, from, step),
        rooms.newNames(prefix, from, step),
      );
      for (const name of next) if (!rooms.isNewMarker(name)) names.push(name);
      if (next.length < step || names.length >= limit) return names.slice(0, limit);
      from = next.at(-1) ?? from;
      await nextTurn();
    }
  }

  #namesWithMarkers({ prefix, after, limit, markers }: RoomQuery): string[] {
    const { tables, rooms } = this.#parts;
    const from = markers === "named" && after < PAST_HIDDEN ? PAST_HIDDEN : after;
    return firstOf(
      limit,
      tables.rooms.roomNames(prefix, from, limit),
      tables.rooms.markerNames(prefix, from, limit),
      rooms.newNames(prefix, from, limit),
      rooms.newMarkerNames(prefix, from, limit),
    );
  }

  async #dropIfNotJoined(member: string, room: string): Promise<boolean> {
    const { tables, rooms, inboxes, writer } = this.#parts;
    const hasJoined = async (): Promise<boolean> => (await rooms.get(room)?.cursor(member))?.joined === true;
    const isStray = async (): Promise<boolean> =>
      (await hasJoined().catch(unlessDamaged)) === false && inboxes.has(member, room);
    if (!(await isStray())) return false;
    // It is checked again as work of the disk writer, so that no join comes between that and the removal.
    await writer.enqueue(async () => {
      if (await isStray()) await tables.removeFromInboxes([[member, room]]);
    });
    inboxes.recount(member);
    return !inboxes.has(member, room);
  }
}

/** The first of the names in some sorted lists, each once. */
function firstOf(limit: number, ...lists: string[][]): string[] {
  return [...new Set(lists.flat())].sort(compareText).slice(0, limit);
}
