import type { StoredRecord } from "../../storage/record-store.js";
import type { FeedTools } from "../feed-tools.js";
import { Bookmarks, unpack } from "../groups/bookmarks.js";
import type { GroupBookmark } from "../groups/fit.js";
import { liveWorkers, readSlots } from "../leases/slot-record.js";
import type { RaisedFloor } from "../leases/slots.js";

const PAGES_PER_READ = 8;
/** Beside uncommitted_frames_max, this bounds what a group keeps for its workers that have ended. */
const ENDED_WORKERS_MAX = 256;
/** Attempts are counted for this many of a call's uncommitted frames, since its slots wait for that. */
const ATTEMPTED_FRAMES_MAX = 2048;

/** A floor that holds once a frame is committed. */
export interface FloorAtFrame extends RaisedFloor {
  readonly frame: number;
}

export interface WorkerRecord {
  /** The number of the last frame that is committed. */
  readonly committed: number;
  /** Commits so far, even those that moved nothing. They show that the worker is not stuck. */
  readonly commits: number;
  readonly ended?: {
    readonly atMs: number;
    readonly frames: number;
    readonly floor?: FloorAtFrame | undefined;
  };
}

/**
 * A frame's room, how many messages it held, and the numbers of the group's bookmark after it. The room is empty once
 * it has been destroyed and forgotten.
 */
export type StoredFrame = [room: string, messageCount: number, ...bookmark: number[]];

export interface FramePage {
  /** The number of the last of the frames. */
  readonly last: number;
  readonly frames: readonly StoredFrame[];
}

/** The frames after number `after`, through number `through`. */
export function framesBetween(pages: readonly FramePage[], after: number, through: number): StoredFrame[] {
  return pages.flatMap(({ last, frames }) =>
    frames.filter((_, index) => {
      const number = last - frames.length + 1 + index;
      return number > after && number <= through;
    }),
  );
}

/**
 * What any replica needs to commit one worker's positions:
 *
 *     group/<id>/worker/<worker>          how far it has committed
 *     group/<id>/frames/<worker>/<last>   a page of the frames that it was sent, until they are committed
 */
export class WorkerRecords {
  readonly #tools: FeedTools;
  readonly #groupId: string;
  readonly #key: string;
  readonly #pagePrefix: string;

  constructor(tools: FeedTools, groupId: string, worker: string) {
    this.#tools = tools;
    this.#groupId = groupId;
    this.#key = `group/${groupId}/worker/${worker}`;
    this.#pagePrefix = `group/${groupId}/frames/${worker}/`;
  }

  /** Removes what a group keeps for workers that ended more than position_keep_ms ago, or that is too much. */
  static async sweep(tools: FeedTools, groupId: string): Promise<void> {
    const prefix = `group/${groupId}/worker/`;
    const stored: StoredRecord[] = [];
    for await (const page of tools.records.pages(prefix)) stored.push(...page);
    // Read second, since a worker has its slots before it has a record.
    const live = stored.length > 0 ? liveWorkers(tools, await readSlots(tools, groupId)) : [];
    const now = { atMs: Date.now(), frames: 0 };
    const gone = stored
      .map(({ key, value }) => ({ worker: key.slice(prefix.length), ...(value as WorkerRecord) }))
      .filter(({ worker }) => !live.includes(worker))
      .sort((a, b) => (b.ended ?? now).atMs - (a.ended ?? now).atMs);
    let frames = 0;
    for (const [newer, { worker, ...record }] of gone.entries()) {
      const records = new WorkerRecords(tools, groupId, worker);
      frames += Math.max(0, (record.ended ?? now).frames - record.committed);
      const tooMuch = newer >= ENDED_WORKERS_MAX || frames > tools.conf.uncommitted_frames_max;
      // A replica that died could not say when its workers ended.
      if (!record.ended) await records.end((current) => current && { ended: now, ...current });
      else if (tooMuch || records.hasExpired(record)) await records.#remove();
    }
  }

  /** Takes the names of these rooms out of all the group's stored frames. */
  static async forget({ records }: FeedTools, groupId: string, rooms: ReadonlySet<string>): Promise<void> {
    const blanked = (page?: FramePage): FramePage | undefined =>
      page && {
        ...page,
        frames: page.frames.map((frame): StoredFrame => (rooms.has(frame[0]) ? ["", 0] : frame)),
      };
    for await (const stored of records.pages(`group/${groupId}/frames/`)) {
      const naming = stored.filter(({ value }) =>
        (value as FramePage).frames.some(([room]) => rooms.has(room)),
      );
      await Promise.all(naming.map(({ key }) => records.update(key, blanked)));
    }
  }

  read(): Promise<WorkerRecord | undefined> {
    return this.#tools.records.read<WorkerRecord>(this.#key);
  }

  update(change: (record?: WorkerRecord) => WorkerRecord | undefined): Promise<WorkerRecord | undefined> {
    return this.#tools.records.update<WorkerRecord>(this.#key, (record) => {
      this.#tools.era.requireCurrent();
      return change(record);
    });
  }

  /** An update that sets `ended`. The first one counts an attempt in each room with a frame that is not committed. */
  async end(change: (record?: WorkerRecord) => WorkerRecord | undefined): Promise<WorkerRecord | undefined> {
    let isFirst = false;
    const record = await this.update((stored) => {
      isFirst = !stored?.ended;
      return change(stored);
    });
    if (!record || !isFirst) return record;
    const through = record.committed + ATTEMPTED_FRAMES_MAX;
    const firsts = new Map<string, GroupBookmark>();
    for (const [room, , ...numbers] of framesBetween(
      await this.pagesThrough(through),
      record.committed,
      through,
    ))
      if (room && !firsts.has(room)) firsts.set(room, unpack(numbers));
    await new Bookmarks(this.#tools, this.#groupId).countAttempt(firsts);
    return record;
  }

  hasExpired({ ended }: WorkerRecord): boolean {
    return ended !== undefined && Date.now() - ended.atMs > this.#tools.conf.position_keep_ms;
  }

  /** A page is never added to, so one whose write failed is safe to add again. */
  async addPage(page: FramePage): Promise<void> {
    this.#tools.era.requireCurrent();
    await this.#tools.storage.records.write(this.#pageKey(page.last), page, 0);
  }

  /** In order, from the first that is kept to the one that holds `frame`, or as far as they are stored. */
  async pagesThrough(frame: number): Promise<FramePage[]> {
    const pages: FramePage[] = [];
    for (let after: string | undefined = ""; after !== undefined && (pages.at(-1)?.last ?? 0) < frame; ) {
      const some: StoredRecord[] = await this.#tools.storage.records.list(
        this.#pagePrefix,
        after,
        PAGES_PER_READ,
      );
      pages.push(...some.map(({ value }) => value as FramePage));
      after = some[PAGES_PER_READ - 1]?.key;
    }
    return pages;
  }

  async removePages(pages: readonly FramePage[]): Promise<void> {
    await Promise.all(pages.map(({ last }) => this.#tools.records.update(this.#pageKey(last), () => null)));
  }

  async #remove(): Promise<void> {
    await this.#tools.records.removeAll(this.#pagePrefix);
    await this.#tools.records.update(this.#key, () => null);
  }

  #pageKey(last: number): string {
    return this.#pagePrefix + String(last).padStart(15, "0");
  }
}
