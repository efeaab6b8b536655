/** About what each takes in memory, with a name of a usual length. */
const MEMBER_BYTES = 768;
const ROOM_BYTES = 160;
const MEMBERSHIP_BYTES = 48;
/** A member is dropped after as many joins as it had rooms, and this many more. That sheds its destroyed rooms. */
const SPARE_JOINS = 64;

/** The `countedTick` of a member whose rooms must be listed and counted from the start. */
export const NEVER = -1;

/** A room of one or more cached members, who share this. */
export interface WatchedRoom {
  readonly name: string;
  /** Of the latest commit that was heard of. Both are 0 before the first. */
  version: number;
  tick: number;
  memberCount: number;
}

export interface CachedMember {
  readonly name: string;
  /** Every room that it has joined, and perhaps some that it is out of. */
  readonly rooms: Set<WatchedRoom>;
  /** What each room adds to its badge, if anything. */
  counts: Map<string, number>;
  /** `counts` has every commit through this tick. */
  countedTick: number;
  /** The count that is under way. */
  counting: Promise<void> | undefined;
  joinsLeft: number;
}

/**
 * The badges of the members that were last asked about, and which of their rooms have changed since. A commit only
 * stamps its room with the next tick, so it costs the same however many members the room has.
 */
export class BadgeCache {
  readonly #bytesMax: number;
  /** The one that was asked about longest ago comes first. */
  readonly #members = new Map<string, CachedMember>();
  readonly #rooms = new Map<string, WatchedRoom>();
  #membershipCount = 0;
  #tick = 0;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  get tick(): number {
    return this.#tick;
  }

  roomChanged(name: string, version: number): void {
    const room = this.#rooms.get(name);
    if (!room) return;
    room.version = version;
    room.tick = ++this.#tick;
  }

  joined(name: string, room: string): void {
    const member = this.#members.get(name);
    if (!member) return;
    if (member.joinsLeft-- > 0) this.#watch(member, room);
    else this.#drop(member);
    this.#shrink();
  }

  missedNews(): void {
    for (const member of this.#members.values()) this.#drop(member);
  }

  /** The member may be dropped at any later time, and then has no rooms. Ask `holds` before trusting those. */
  member(name: string): CachedMember {
    const member = this.#members.get(name) ?? {
      name,
      rooms: new Set(),
      counts: new Map(),
      countedTick: NEVER,
      counting: undefined,
      joinsLeft: SPARE_JOINS,
    };
    this.#members.delete(name);
    this.#members.set(name, member);
    this.#shrink();
    return member;
  }

  holds(member: CachedMember): boolean {
    return this.#members.get(member.name) === member;
  }

  /** Takes rooms that a list shows the member to be in. */
  watchAll(member: CachedMember, rooms: ReadonlyArray<{ readonly name: string }>): void {
    if (!this.holds(member)) return;
    for (const { name } of rooms) this.#watch(member, name);
    member.joinsLeft = member.rooms.size + SPARE_JOINS;
    this.#shrink();
  }

  unwatch(member: CachedMember, rooms: Iterable<WatchedRoom>): void {
    for (const room of rooms) {
      if (!member.rooms.delete(room)) continue;
      this.#membershipCount--;
      if (--room.memberCount === 0) this.#rooms.delete(room.name);
    }
  }

  #watch(member: CachedMember, name: string): void {
    const room = this.#rooms.get(name) ?? { name, version: 0, tick: 0, memberCount: 0 };
    if (member.rooms.has(room)) return;
    member.rooms.add(room);
    this.#membershipCount++;
    if (room.memberCount++ === 0) this.#rooms.set(name, room);
  }

  #drop(member: CachedMember): void {
    this.#members.delete(member.name);
    this.unwatch(member, member.rooms);
  }

  #shrink(): void {
    while (this.#bytes() > this.#bytesMax) this.#drop(this.#members.values().next().value as CachedMember);
  }

  #bytes(): number {
    return (
      this.#members.size * MEMBER_BYTES +
      this.#rooms.size * ROOM_BYTES +
      this.#membershipCount * MEMBERSHIP_BYTES
    );
  }
}
