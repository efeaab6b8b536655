import type { RoomState } from "../../rules/room-state.js";
import type { Point } from "../../storage/change-log.js";
import type { ChatStorage, RoomNews } from "../../storage/storage.js";
import { ChangeScan, type RoomVersions, SCAN_PAGE_ROOMS } from "../change-scan.js";
import type { GroupBookmark } from "../groups/fit.js";
import { type Floor, higher, lowest, slotOf } from "../leases/slots.js";

/** Past this many pending rooms, news is dropped and found again by a scan. So a slow worker costs no more. */
const NEWS_ROOMS_MAX = SCAN_PAGE_ROOMS;
/** Past this many pending rooms, a scan waits. It is above NEWS_ROOMS_MAX, so news alone cannot hold one up. */
const SCAN_ROOMS_MAX = 2 * SCAN_PAGE_ROOMS;
/** Rooms that wait for the rest of the backlog. It is far below SCAN_ROOMS_MAX, so they cannot hold up a scan. */
const PUT_OFF_ROOMS_MAX = 1024;

export interface PendingRoom {
  readonly name: string;
  /** A view of this version holds the changes that are known. */
  version: number;
  /** The commit of that version is past this point, so the floor may rise this far. */
  floor: Floor;
  /** The worker's, once it has taken a step in the room. */
  bookmark?: GroupBookmark;
  wasPutOff?: true;
}

/**
 * The rooms in which one worker may have something to send, in the order of their turns. They are found by a scan
 * from the floors of its slots, and from then on by the news.
 */
export class PendingRooms {
  readonly #storage: ChatStorage;
  readonly #prefix: string;
  readonly #rooms = new Map<string, PendingRoom>();
  #slots: ReadonlySet<number> = new Set();
  /** The floor of the rooms that are not pending. */
  #floorOfOthers: Floor = null;
  /** Any news from now on is of a commit past this point. */
  #heard: Point = 0;
  #scan: ChangeScan | undefined;
  #missedNews = false;
  /**
   * The rooms that have yet to be sent as far as they went when the worker last gained a slot, each with that seq
   * once it is known. Undefined until the scan has found them all.
   */
  #backlog: Map<PendingRoom, number | undefined> | undefined;
  /** The rooms of the backlog that take no turns yet, each with how often a worker has stopped at it. */
  readonly #putOff = new Map<PendingRoom, number>();

  constructor(storage: ChatStorage, prefix: string) {
    this.#storage = storage;
    this.#prefix = prefix;
  }

  get size(): number {
    return this.#rooms.size;
  }

  get slots(): ReadonlySet<number> {
    return this.#slots;
  }

  get pastBacklog(): boolean {
    return this.#backlog?.size === 0;
  }

  get wantsScan(): boolean {
    const due = this.#scan !== undefined || this.#missedNews;
    return due && this.#slots.size > 0 && this.size < SCAN_ROOMS_MAX;
  }

  /** `floors` are those of all the group's slots. */
  hold(slots: readonly number[], floors: readonly Floor[]): void {
    const gained = slots.filter((slot) => !this.#slots.has(slot)).map((slot) => floors[slot] ?? null);
    const kept = slots.length - gained.length;
    const lost = kept < this.#slots.size;
    this.#slots = new Set(slots);
    if (lost) for (const room of this.#rooms.values()) if (!this.#isOwn(room.name)) this.remove(room);
    if (gained.length > 0) {
      this.#floorOfOthers = lowest(kept > 0 ? [this.#floorOfOthers, ...gained] : gained);
      this.#backlog = undefined;
      this.#startScan();
    }
  }

  /** Says whether the news is for this worker. Undefined means that any room may have changed. */
  hear(room: string, news: RoomNews | undefined): boolean {
    if (news && !this.#isOwn(room)) return false;
    if (news && this.size < NEWS_ROOMS_MAX) this.#add(room, news.version, this.#heard);
    else this.#missedNews = true;
    return true;
  }

  /** `unlisted` gives the rooms that a scan from the start must add to those that the store lists. */
  async scanMore(unlisted: () => Promise<RoomVersions>): Promise<void> {
    const scan = this.#scan ?? this.#startScan();
    const from = scan.reached;
    const rooms = await scan.nextPage();
    const others = from === null && scan.done ? await unlisted() : [];
    if (scan !== this.#scan) return;
    for (const [room, version] of [...rooms, ...others])
      if (this.#isOwn(room)) this.#add(room, version, from);
    this.#floorOfOthers = scan.reached;
    if (!scan.done) return;
    this.#scan = undefined;
    this.#backlog ??= new Map([...this.#rooms.values()].map((room) => [room, undefined]));
  }

  /** The floor of the worker's slots, once all that it has been sent is committed. */
  floor(): Floor {
    this.#heard = this.#storage.changes.heard();
    if (this.#floorOfOthers === null) return null;
    if (!this.#scan && !this.#missedNews) this.#floorOfOthers = higher(this.#floorOfOthers, this.#heard);
    return lowest([this.#floorOfOthers, ...Array.from(this.#rooms.values(), ({ floor }) => floor)]);
  }

  has(room: PendingRoom): boolean {
    return this.#rooms.get(room.name) === room;
  }

  /** The rooms whose turn is next. */
  next(count: number): PendingRoom[] {
    const rooms: PendingRoom[] = [];
    if (this.#putOff.size > 0 && this.#putOff.size >= (this.#backlog ?? this.#rooms).size) {
      const [room] = [...this.#putOff].reduce((a, b) => (b[1] < a[1] ? b : a));
      this.#putOff.delete(room);
    }
    for (const room of this.#rooms.values()) if (!this.#putOff.has(room) && rooms.push(room) === count) break;
    return rooms;
  }

  /**
   * A room at which workers have stopped waits for the rest of the backlog, and for rooms with fewer stops. So a
   * message that always fails holds up only its own room. False if the room is to take its turn now.
   */
  putOff(room: PendingRoom, stops: number): boolean {
    const isBacklog = this.has(room) && (this.#backlog?.has(room) ?? true);
    if (stops === 0 || room.wasPutOff || !isBacklog || this.#putOff.size >= PUT_OFF_ROOMS_MAX) return false;
    room.wasPutOff = true;
    this.#putOff.set(room, stops);
    return true;
  }

  /** `more` says that the room, in the state that its turn read, holds more than has been sent. */
  endTurn(room: PendingRoom, state: RoomState, more: boolean): void {
    if (!more && state.version >= room.version) this.remove(room);
    if (!this.has(room)) return;
    this.#rooms.delete(room.name);
    this.#rooms.set(room.name, room);
    if (!this.#backlog?.has(room)) return;
    const backlogSeq = this.#backlog.get(room) ?? state.headSeq;
    // Deletions go out ahead of later messages, so a message past that seq proves that they were sent too.
    if (!more || (room.bookmark?.seq ?? 0) > backlogSeq) this.#backlog.delete(room);
    else this.#backlog.set(room, backlogSeq);
  }

  remove(room: PendingRoom): void {
    if (this.has(room)) this.#rooms.delete(room.name);
    this.#backlog?.delete(room);
    this.#putOff.delete(room);
  }

  #add(name: string, version: number, floor: Floor): void {
    const room = this.#rooms.get(name);
    if (!room) this.#rooms.set(name, { name, version, floor });
    else if (version > room.version) Object.assign(room, { version, floor });
    else if (version === room.version) room.floor = lowest([room.floor, floor]);
  }

  #startScan(): ChangeScan {
    this.#missedNews = false;
    this.#scan = new ChangeScan(this.#storage, this.#prefix, this.#floorOfOthers);
    return this.#scan;
  }

  #isOwn(room: string): boolean {
    return room.startsWith(this.#prefix) && this.#slots.has(slotOf(room));
  }
}
