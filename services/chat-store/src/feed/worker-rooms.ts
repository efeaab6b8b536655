import type { RoomNews } from "../storage/storage.js";
import { ChangeScan, type RoomVersions, SCAN_PAGE_ROOMS } from "./change-scan.js";
import type { FeedTools } from "./feed-tools.js";
import { PendingRooms, type Stretch } from "./pending-rooms.js";
import { earliest, type Floor, later } from "./points.js";
import { slotOf } from "./slots.js";

/** Past this many pending rooms, news is dropped and found again by a scan. So a slow worker costs no more. */
const NEWS_ROOMS_MAX = SCAN_PAGE_ROOMS;
/** Past this many pending rooms, a scan waits. It is above NEWS_ROOMS_MAX, so news alone cannot hold one up. */
const SCAN_ROOMS_MAX = 2 * SCAN_PAGE_ROOMS;

/** Finds the rooms that one worker is to look at: by a scan from its floors, and from then on by the news. */
export class WorkerRooms {
  readonly pending = new PendingRooms();
  readonly #tools: FeedTools;
  readonly #prefix: string;
  #slots: ReadonlySet<number> = new Set();
  /** Every change up to here has been made pending. */
  #known: Floor = null;
  #scan: ChangeScan | undefined;
  #missedNews = false;
  /** How far the worker is with what its rooms held when it last gained a slot. */
  #backlog: "scanning" | "found" | "sealed" | "sent" = "scanning";

  constructor(tools: FeedTools, prefix: string) {
    this.#tools = tools;
    this.#prefix = prefix;
  }

  get pastBacklog(): boolean {
    return this.#backlog === "sent";
  }

  get wantsScan(): boolean {
    const due = this.#scan !== undefined || this.#missedNews;
    return due && this.#slots.size > 0 && this.pending.size < SCAN_ROOMS_MAX;
  }

  /** Says whether any slot is new. `floors` are those of all the group's slots. */
  hold(slots: readonly number[], floors: readonly Floor[]): boolean {
    const gained = slots.filter((slot) => !this.#slots.has(slot)).map((slot) => floors[slot] ?? null);
    const kept = slots.length - gained.length;
    const lost = kept < this.#slots.size;
    this.#slots = new Set(slots);
    if (lost) this.pending.keepOnly(this.#slots);
    if (gained.length === 0) return false;
    this.#known = earliest(kept > 0 ? [this.#known, ...gained] : gained);
    this.#backlog = "scanning";
    this.#startScan();
    return true;
  }

  /** Says whether the news is for this worker. Undefined means that any room may have changed. */
  hear(room: string, news: RoomNews | undefined): boolean {
    if (news && !this.#isOwn(room)) return false;
    if (news && this.pending.size < NEWS_ROOMS_MAX) this.pending.add(room, news.version);
    else this.#missedNews = true;
    return true;
  }

  add(rooms: RoomVersions): void {
    for (const [room, version] of rooms) if (this.#isOwn(room)) this.pending.add(room, version);
  }

  /** `unlisted` gives the rooms that a scan from the start must add to those that the store lists. */
  async scanMore(unlisted: () => Promise<RoomVersions>): Promise<void> {
    const scan = this.#scan ?? this.#startScan();
    const fromStart = scan.reached === null;
    const rooms = await scan.nextPage();
    const others = fromStart && scan.done ? await unlisted() : [];
    if (scan !== this.#scan) return;
    this.add(rooms);
    this.add(others);
    this.#known = scan.reached;
    if (!scan.done) return;
    this.#scan = undefined;
    if (this.#backlog === "scanning") this.#backlog = "found";
  }

  /** A stretch that has now all been sent, if there is a new one. */
  takeSent(): Stretch | undefined {
    const earlier = this.#takeSealed();
    if (this.pending.hasSealed || this.#known === null) return earlier;
    if (!this.#scan && !this.#missedNews)
      this.#known = later(this.#known, this.#tools.storage.changes.heard());
    this.pending.seal({ slots: [...this.#slots], through: this.#known });
    if (this.#backlog === "found") this.#backlog = "sealed";
    return this.#takeSealed() ?? earlier;
  }

  #takeSealed(): Stretch | undefined {
    const stretch = this.pending.takeSent();
    if (stretch && this.#backlog === "sealed") this.#backlog = "sent";
    return stretch;
  }

  #startScan(): ChangeScan {
    this.#missedNews = false;
    this.#scan = new ChangeScan(this.#tools.storage, this.#prefix, this.#known);
    return this.#scan;
  }

  #isOwn(room: string): boolean {
    return room.startsWith(this.#prefix) && this.#slots.has(slotOf(room));
  }
}
