import { sharedRuns } from "../../storage/batcher.js";
import type { FeedTools } from "../feed-tools.js";
import { pack } from "../groups/bookmarks.js";
import type { GroupBookmark } from "../groups/fit.js";
import type { GroupLease } from "../leases/group-lease.js";
import { type RaisedFloor, SLOTS, slotOf } from "../leases/slots.js";
import { encodePosition } from "./position.js";
import {
  type FloorAtFrame,
  type FramePage,
  type StoredFrame,
  type WorkerRecord,
  WorkerRecords,
} from "./worker-records.js";

/** A frame is stored this long after it is sent, so that sending never waits for a flush. */
export const SAVE_MS = 40;
const FRAMES_PER_PAGE = 256;
/** Committed bookmarks are kept for this many rooms, so that a busy room's record is not read again and again. */
const ROOMS_KEPT = 4096;

/** The frames that one worker was sent. They are stored as records, which keeps a position small. */
export class SentFrames {
  readonly #tools: FeedTools;
  readonly #lease: GroupLease;
  readonly #worker: string;
  readonly #records: WorkerRecords;
  readonly #saves = sharedRuns(() => this.#save());
  /** Each room's newest frame, oldest first. */
  readonly #newest = new Map<string, { readonly bookmark: GroupBookmark; readonly frame: number }>();
  /** For each slot, the number of its last frame. */
  readonly #lastInSlot = Array<number>(SLOTS).fill(0);
  #slots: readonly number[] = [];
  #last = 0;
  /** The number of the last frame that is stored, once the worker has its record. */
  #saved: number | undefined;
  #unpaged: StoredFrame[] = [];
  #unsaved: FramePage[] = [];
  #timer: NodeJS.Timeout | undefined;
  #closed = false;
  #floors: FloorAtFrame[] = [];
  #record: WorkerRecord = { committed: 0, commits: 0 };
  /** When a commit was last seen, or else when the oldest uncommitted frame was sent. */
  #waitingSinceMs = 0;

  constructor(tools: FeedTools, lease: GroupLease, worker: string) {
    this.#tools = tools;
    this.#lease = lease;
    this.#worker = worker;
    this.#records = new WorkerRecords(tools, lease.group.id, worker);
  }

  get uncommitted(): number {
    return this.#last - this.#record.committed;
  }

  get isEmpty(): boolean {
    return this.#last === 0;
  }

  /** How long there have been frames to commit, and no commit. */
  get waitedMs(): number {
    return this.uncommitted > 0 ? performance.now() - this.#waitingSinceMs : 0;
  }

  isCommitted(slot: number): boolean {
    return (this.#lastInSlot[slot] ?? 0) <= this.#record.committed;
  }

  /** Where the worker is in a room. If it does not know, the stored bookmark says. */
  bookmarkIn(room: string): GroupBookmark | undefined {
    return this.#newest.get(room)?.bookmark;
  }

  /** Another worker may move on in the rooms of all other slots. */
  keepOnly(slots: readonly number[]): void {
    if (this.#slots.some((slot) => !slots.includes(slot)))
      for (const room of this.#newest.keys()) if (!slots.includes(slotOf(room))) this.#newest.delete(room);
    this.#slots = slots;
  }

  /** The position of the last frame, or of one that is about to be added. */
  position(framesAhead = 0): Buffer {
    this.#saveSoon();
    return encodePosition(this.#lease.group.name, { worker: this.#worker, frame: this.#last + framesAhead });
  }

  add(room: string, bookmark: GroupBookmark, messageCount: number): void {
    if (this.uncommitted === 0) this.#waitingSinceMs = performance.now();
    this.#lastInSlot[slotOf(room)] = ++this.#last;
    this.#newest.delete(room);
    this.#newest.set(room, { bookmark, frame: this.#last });
    if (this.#unpaged.push([room, messageCount, ...pack(bookmark)]) === FRAMES_PER_PAGE) this.#endPage();
    this.#saveSoon();
  }

  /** Raises the floor as soon as the frames so far are committed. */
  raiseOnCommit(floor: RaisedFloor): void {
    if (this.uncommitted === 0) this.#lease.raise(floor, this.#tools.era);
    else if (this.#floors.at(-1)?.frame === this.#last)
      this.#floors.splice(-1, 1, { ...floor, frame: this.#last });
    else this.#floors.push({ ...floor, frame: this.#last });
  }

  async saveThrough(frame: number): Promise<void> {
    if (frame > (this.#saved ?? -1)) await this.#saves.add();
  }

  /** False if a sweep has taken the worker for dead, so that its positions are expiring. */
  async readCommits(): Promise<boolean> {
    if (this.#saved === undefined || this.uncommitted === 0) return true;
    const record = await this.#records.read();
    if (record) this.noteCommits(record);
    return record !== undefined && !record.ended;
  }

  noteCommits(record: WorkerRecord): void {
    if (record.commits <= this.#record.commits) return;
    this.#record = record;
    this.#waitingSinceMs = performance.now();
    const floor = this.#floors.findLast(({ frame }) => frame <= record.committed);
    this.#floors = this.#floors.filter(({ frame }) => frame > record.committed);
    if (floor) this.#lease.raise(floor, this.#tools.era);
    for (const [room, { frame }] of this.#newest) {
      if (this.#newest.size <= ROOMS_KEPT || frame > record.committed) break;
      this.#newest.delete(room);
    }
  }

  /** Stores the rest, so that any replica can commit it for position_keep_ms. */
  async close(): Promise<void> {
    this.#closed = true;
    if (!this.#timer && this.#saved === undefined) return;
    clearTimeout(this.#timer);
    await this.saveThrough(this.#last);
    const ended = { atMs: Date.now(), frames: this.#last, floor: this.#floors.at(-1) };
    const record = await this.#records.end((stored = this.#record) => ({ ...stored, ended }));
    if (record) this.noteCommits(record);
  }

  #saveSoon(): void {
    if (this.#closed) return;
    this.#timer ??= setTimeout(() => {
      // A commit of these frames, if one comes here, is told of the failure.
      const saved = this.saveThrough(this.#last).catch(() => {});
      void saved.then(() => {
        this.#timer = undefined;
        if (this.#saved !== this.#last) this.#saveSoon();
      });
    }, SAVE_MS);
  }

  #endPage(): void {
    this.#unsaved.push({ last: this.#last, frames: this.#unpaged });
    this.#unpaged = [];
  }

  async #save(): Promise<void> {
    // The record goes first, since a sweep finds the pages by it.
    if (this.#saved === undefined)
      await this.#records.update((stored) => (stored ? undefined : this.#record));
    this.#saved ??= 0;
    if (this.#unpaged.length > 0) this.#endPage();
    const [pages, last] = [[...this.#unsaved], this.#last];
    await Promise.all(pages.map((page) => this.#records.addPage(page)));
    this.#unsaved = this.#unsaved.slice(pages.length);
    this.#saved = last;
  }
}
