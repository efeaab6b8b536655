import type { Call } from "@postroom/server/rpc/handlers";
import { liveRoom } from "../read/existing-room.js";
import { roomPages } from "../read/list-rooms.js";
import type { Cursor, RoomActivity } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import { rereading } from "../storage/outdated-view.js";
import type { ChatStorage, UnreadRoom } from "../storage/storage.js";
import { type BadgeCache, type CachedMember, NEVER, type WatchedRoom } from "./badge-cache.js";
import { roomBadge } from "./room-badge.js";

const LISTED_PER_TURN = 2048;
const COUNTED_PER_TURN = 64;
/** Counting one room costs about as much as listing this many. */
const LISTED_PER_COUNTED = 16;

/** Brings members of a `BadgeCache` up to date, for one call. */
export class MemberCounter {
  readonly #storage: ChatStorage;
  readonly #cache: BadgeCache;
  readonly #countMax: number;
  readonly #pace: Pick<Call, "turn">;

  constructor(storage: ChatStorage, cache: BadgeCache, countMax: number, pace: Pick<Call, "turn">) {
    this.#storage = storage;
    this.#cache = cache;
    this.#countMax = countMax;
    this.#pace = pace;
  }

  /** What each room adds to a member's badge, with every commit that the cache has heard of. */
  async counts(name: string): Promise<ReadonlyMap<string, number>> {
    const member = this.#cache.member(name);
    const { tick } = this.#cache;
    while (member.countedTick < tick) {
      // Another call's count may fail for a reason of its own, such as a cancel.
      if (member.counting) await member.counting.catch(() => {});
      else {
        member.counting = this.#update(member).finally(() => {
          member.counting = undefined;
        });
        await member.counting;
      }
    }
    return member.counts;
  }

  /** Counts the rooms that have changed, unless counting from the start is cheaper. */
  async #update(member: CachedMember): Promise<void> {
    const { countedTick, rooms, counts } = member;
    if (countedTick === NEVER || !this.#cache.holds(member)) return this.#countFromStart(member);
    const { tick } = this.#cache;
    const changed: WatchedRoom[] = [];
    for (const room of rooms) if (room.tick > countedTick) changed.push(room);
    if (changed.length > 1 + counts.size + rooms.size / LISTED_PER_COUNTED)
      return this.#countFromStart(member);

    const found = await this.#countRooms(member.name, changed);
    for (const [at, room] of changed.entries()) {
      const count = found[at];
      if (count) counts.set(room.name, count);
      else counts.delete(room.name);
      // A later commit may be a new join.
      if (count === undefined && room.tick <= tick) this.#cache.unwatch(member, [room]);
    }
    member.countedTick = tick;
  }

  /** The rooms are watched before they are counted, so that no commit falls between the two. */
  async #countFromStart(member: CachedMember): Promise<void> {
    member.countedTick = NEVER;
    this.#cache.unwatch(member, member.rooms);
    await this.#pace.turn("bulk");
    for await (const listed of roomPages(this.#storage, {
      member: member.name,
      prefix: "",
      limit: LISTED_PER_TURN,
    })) {
      this.#cache.watchAll(member, listed);
      if (listed.length === LISTED_PER_TURN) await this.#pace.turn("bulk");
    }
    const { tick } = this.#cache;
    const unread = await this.#storage.unreadRooms(member.name);
    const found = await this.#countRooms(member.name, unread);
    member.counts = new Map(unread.flatMap(({ name }, at) => (found[at] ? [[name, found[at]]] : [])));
    member.countedTick = tick;
  }

  /** For each room what it adds, or undefined if the member is not in it. A damaged room adds nothing. */
  async #countRooms(
    member: string,
    rooms: ReadonlyArray<WatchedRoom | UnreadRoom>,
  ): Promise<Array<number | undefined>> {
    const found: Array<number | undefined> = [];
    while (found.length < rooms.length) {
      if (found.length > 0) await this.#pace.turn("bulk");
      const counting = rooms
        .slice(found.length, found.length + COUNTED_PER_TURN)
        .map((room) =>
          rereading(() => this.#countRoom(member, room)).catch((error) => unlessDamaged(error) ?? 0),
        );
      found.push(...(await Promise.all(counting)));
    }
    return found;
  }

  async #countRoom(
    member: string,
    { name, version, cursor: known }: Pick<RoomActivity, "name" | "version"> & { readonly cursor?: Cursor },
  ): Promise<number | undefined> {
    const room = await liveRoom(this.#storage, name, version);
    const cursor = (room?.state.version === version && known) || (await room?.cursor(member));
    if (!room || !cursor?.joined) return undefined;
    const { badge, mentionCount } = await roomBadge(room, cursor, this.#countMax);
    return cursor.muted ? mentionCount : badge;
  }
}
