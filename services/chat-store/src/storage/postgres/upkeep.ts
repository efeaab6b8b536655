import { messageOf } from "@postroom/shared/text";
import type { Logger } from "pino";
import type { RoomActivity } from "../../rules/room.js";
import { sharedRuns } from "../batcher.js";
import type { Compactor, Job } from "../compactor.js";
import { bigintArray, textArray } from "./arrays.js";
import type { CommitLog } from "./commit-log.js";
import type { Database } from "./database.js";
import type { Link } from "./link.js";
import { Pause } from "./pause.js";
import { FLUSH, FORGET_NEWS, PRUNE_COMMITS } from "./sql/commits.js";
import { HIDE_NAMES, STORED_BYTES, SWEEP } from "./sql/sweep.js";
import { ALL_TABLES } from "./sql/tables.js";
import type { Staging } from "./staging.js";

const TICK_MS = 500;
const TICKS_PER_ROUND = 10;
/** How long one round may go on sweeping. */
const SWEEP_MS = 2000;

interface Parts {
  readonly link: Link;
  readonly database: Database;
  readonly commits: CommitLog;
  readonly staging: Staging;
  readonly log: Logger;
}

/** Removes the rows that nothing reads any more: a little at a time on every replica, or all of them for Compact. */
export class Upkeep implements Compactor {
  readonly #parts: Parts;
  readonly #pause = new Pause();
  /** One sweep serves every room. */
  readonly #sweeps = sharedRuns((jobs: Job[]) => this.#sweepAll(jobs[0] as Job));
  #closed = false;
  #running: Promise<void> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#running = this.#run();
  }

  async storedBytes(): Promise<number> {
    return (await this.#parts.database.call(STORED_BYTES, [ALL_TABLES]))[0]?.bytes ?? 0;
  }

  /** An erasure has rewritten its rows already, so only trims and destroys leave anything to do. */
  scrub(_: string, job: Job): Promise<void> {
    return this.#sweeps.add(job);
  }

  async hideNames(markers: ReadonlyArray<Pick<RoomActivity, "name" | "version">>): Promise<void> {
    const { database, commits } = this.#parts;
    await commits.index(await commits.now());
    const names = textArray(markers.map(({ name }) => name));
    await database.call(HIDE_NAMES, [names, bigintArray(markers.map(({ version }) => version))], "slow");
  }

  async reclaim(job: Job): Promise<void> {
    const { database, commits } = this.#parts;
    await this.#sweepAll(job);
    const now = await commits.now();
    await commits.index(now);
    await database.call(FORGET_NEWS, [now], "slow");
    await this.#flush();
    for (const table of ALL_TABLES) {
      await job.turn();
      await database.vacuum(table, job.signal);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#pause.skip();
    await this.#running;
  }

  async #sweepAll(job: Job): Promise<void> {
    while ((await this.#parts.database.call(SWEEP, [], "slow")).length > 0) await job.turn();
  }

  async #flush(): Promise<void> {
    this.#parts.commits.committed(await this.#parts.database.flush(FLUSH), []);
  }

  async #run(): Promise<void> {
    const { link, log } = this.#parts;
    const failed = (error: unknown): void => log.debug({ problem: messageOf(error) }, "upkeep is put off");
    for (let tick = 1; ; tick++) {
      await this.#pause.wait(TICK_MS);
      if (this.#closed) return;
      // A replica that is NOT_SERVING may get no more writes by which to find that they work again.
      if (link.refusesWrites) await this.#flush().catch(failed);
      if (tick % TICKS_PER_ROUND === 0) await this.#round().catch(failed);
    }
  }

  async #round(): Promise<void> {
    const { database, commits, staging } = this.#parts;
    await staging.keepAll();
    await commits.index(commits.heard());
    await database.call(PRUNE_COMMITS, [], "slow");
    for (const endMs = performance.now() + SWEEP_MS; performance.now() < endMs; )
      if ((await database.call(SWEEP, [], "slow")).length === 0) return;
  }
}
