import type { ChatConf } from "../../conf.js";
import { sharedRuns } from "../batcher.js";
import type { ChangedRooms, ChangeLog, Point } from "../change-log.js";
import type { StorageListener } from "../storage.js";
import type { Database } from "./database.js";
import { unavailable } from "./link.js";
import { Pause } from "./pause.js";
import type { RoomReader } from "./room-reader.js";
import {
  CHANGED_ROOMS,
  COMMITS_PER_READ,
  type CommitNews,
  INDEX_CHANGES,
  LATEST_COMMIT,
  type News,
  READ_NEWS,
} from "./sql/commits.js";

/** How often a replica polls while nobody waits for news. */
const IDLE_POLL_MS = 50;

/**
 * Follows the table of commits, and tells the listener of each in order. It polls: a pooler has no LISTEN, and NOTIFY
 * would cost every commit a second lock, and every replica a wake-up.
 */
export class CommitLog implements ChangeLog {
  readonly #database: Database;
  readonly #reader: RoomReader;
  readonly #listener: StorageListener;
  readonly #conf: ChatConf;
  readonly #pause = new Pause();
  readonly #catchingUp = sharedRuns(async () => {
    for (let more = true; more; ) more = this.#take(await this.#database.call(READ_NEWS, [this.#heard]));
  });
  /** 0 until the first poll, and again after history has gone back. */
  #heard: Point = 0;
  /** When the listener was last brought up to date, or told that it could not be. */
  #toldMs = performance.now();
  #closed = false;
  #following: Promise<void> | undefined;

  constructor(database: Database, reader: RoomReader, listener: StorageListener, conf: ChatConf) {
    this.#database = database;
    this.#reader = reader;
    this.#listener = listener;
    this.#conf = conf;
  }

  async start(): Promise<void> {
    await this.#poll();
    this.#following = this.#follow();
  }

  heard(): Point {
    return this.#heard;
  }

  /** Tells the listener of every commit that was acknowledged before this call. */
  catchUp(): Promise<void> {
    return this.#catchingUp.add();
  }

  async now(): Promise<Point> {
    const [latest] = await this.#database.call(LATEST_COMMIT);
    if (!latest) throw unavailable("the table of commits is empty");
    this.#database.see(latest);
    return latest.number;
  }

  async between(after: Point, through: Point, limit: number): Promise<ChangedRooms> {
    await this.index(through);
    const rows = await this.#database.call(CHANGED_ROOMS, [after, through, limit]);
    return {
      rooms: new Map(rows.map(({ room, version }) => [room, version])),
      reached: rows[limit - 1]?.number ?? through,
    };
  }

  /** Brings room_changes up to a point, or to the latest commit if that is earlier. */
  async index(through: Point): Promise<void> {
    for (let before = -1; before < through; ) {
      const [indexed] = await this.#database.call(INDEX_CHANGES, [], "slow");
      if (!indexed || indexed.through === before) return;
      before = indexed.through;
    }
  }

  /** Takes a commit of this replica's. Unless it is the next, a poll brings it with those before it. */
  committed({ number, resent }: { number: number | null; resent: boolean }, news: readonly News[]): void {
    if (number === this.#heard + 1 && !resent) this.#tell(number, news);
    else this.#pause.skip();
  }

  forgetAll(): void {
    this.#heard = 0;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#pause.skip();
    await this.#following;
  }

  async #follow(): Promise<void> {
    const pollMs = this.#conf.postgres_poll_ms;
    while (!this.#closed) {
      await this.#pause.wait(this.#listener.isWatching ? pollMs : Math.max(pollMs, IDLE_POLL_MS));
      await this.#poll();
    }
  }

  async #poll(): Promise<void> {
    const commits = await this.#database.call(READ_NEWS, [this.#heard]).catch(() => undefined);
    if (!commits && performance.now() - this.#toldMs < this.#conf.postgres_timeout_ms) return;
    this.#toldMs = performance.now();
    // Subscribers then read their rooms and are refused, which sends them to a replica that is not cut off.
    if (!commits) return this.#listener.missedNews();
    if (this.#take(commits)) this.#pause.skip();
  }

  /** Gives whether more may follow. */
  #take(commits: readonly CommitNews[]): boolean {
    for (const commit of commits) {
      this.#database.see(commit);
      if (commit.number > this.#heard) this.#tell(commit.number, commit.news);
    }
    return commits.length === COMMITS_PER_READ;
  }

  #tell(number: number, news: readonly News[] | null): void {
    if (!news) {
      this.#reader.missedNews();
      this.#listener.missedNews();
    }
    for (const item of news ?? []) {
      if (!item) continue;
      const [room, version, headSeq, , moved, joined] = item;
      this.#reader.heard(item);
      for (const member of joined) this.#listener.joined(member, room);
      this.#listener.roomChanged(room, { version, headSeq }, moved ?? undefined);
    }
    this.#heard = number;
  }
}
