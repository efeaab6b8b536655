import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Grant } from "@postroom/server/access/grant";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import type { Logger } from "pino";
import { leadingJobs, type MemberJob, withBeat, withJob, withoutJob } from "../rules/member-jobs.js";
import type { Departures } from "../write/departures.js";
import type { Devices } from "../write/devices.js";
import type { Records } from "../write/records.js";
import { MemberSearch, type SearchTools } from "./member-search.js";

/** A job that is being worked on beats this often in erase_resume_ms. */
const BEATS_PER_PERIOD = 3;
/** The record that lists the unfinished jobs. */
const JOBS_KEY = "erasures";

export interface RunningErasure {
  /** Its counts rise as the work goes on. */
  readonly search: MemberSearch;
  readonly ended: Promise<void>;
}

/** Stops the work on a job that another replica, or a later call, has finished. */
class FinishedElsewhere extends Error {}

/**
 * Erases members. Each job is stored before it begins, and does not depend on its call. A job that has stopped
 * beating has lost its replica, and is taken up again. Two replicas on one job only repeat each other.
 */
export class MemberEraser {
  readonly #tools: SearchTools;
  readonly #records: Records;
  /** What is kept of a member outside the rooms. */
  readonly #lists: ReadonlyArray<Devices | Departures>;
  readonly #log: Logger;
  readonly #closing = new AbortController();
  /** By id. These never reject. */
  readonly #running = new Map<string, Promise<unknown>>();
  readonly #watching: Promise<void> | undefined;

  constructor(tools: SearchTools, records: Records, lists: ReadonlyArray<Devices | Departures>, log: Logger) {
    this.#records = records;
    this.#tools = tools;
    this.#lists = lists;
    this.#log = log;
    this.#watching = tools.conf.allow_erase ? this.#resumeAbandoned() : undefined;
  }

  /** Resolves once the intent is durable. */
  async start(member: string, { name: token, prefixes }: Grant): Promise<RunningErasure> {
    const job = { id: randomUUID(), member, token, prefixes, afterRoom: "", beats: 0 };
    await this.#change((jobs) => withJob(jobs, job, this.#tools.conf.erase_members_max));
    this.#log.info({ token, job: job.id }, "began to erase a member");
    return this.#run(job);
  }

  /** Counts what `start` would erase. */
  dryRun(member: string, { prefixes }: Grant, signal: AbortSignal): RunningErasure {
    const search = new MemberSearch(
      this.#tools,
      { member, prefixes, afterRoom: "" },
      { dryRun: true, signal },
    );
    return { search, ended: search.run() };
  }

  /** Unfinished jobs are left for the next start, or for another replica. */
  async close(): Promise<void> {
    this.#closing.abort(new Refusal("STORE_UNAVAILABLE", "the server is stopping"));
    await this.#watching;
    await Promise.all(this.#running.values());
  }

  #run(job: MemberJob): RunningErasure {
    const beforeWrite = async (): Promise<void> => {
      if (!(await this.#storedJobs()).some(({ id }) => id === job.id)) throw new FinishedElsewhere();
    };
    const search = new MemberSearch(this.#tools, job, {
      dryRun: false,
      signal: this.#closing.signal,
      beforeWrite,
    });
    const over = new AbortController();
    const beating = this.#beatUntil(over.signal, job, search);
    const ended = this.#finish(job, search, beforeWrite)
      .catch((error: unknown) => {
        if (!(error instanceof FinishedElsewhere)) throw error;
      })
      .finally(async () => {
        over.abort();
        await beating;
        this.#running.delete(job.id);
      });
    const logFailure = (error: unknown): void =>
      this.#log.warn(
        { job: job.id, problem: problemOf(error) },
        "erasing a member is held up, and will go on",
      );
    this.#running.set(job.id, ended.catch(logFailure));
    return { search, ended };
  }

  async #finish(job: MemberJob, search: MemberSearch, beforeWrite: () => Promise<void>): Promise<void> {
    await search.run();
    await beforeWrite();
    await Promise.all(this.#lists.map((one) => one.erase(job.member, job.prefixes))).catch(
      (error: unknown) => {
        if (!isRefusal(error, "STORE_CORRUPT")) throw error;
        search.damage ??= error;
      },
    );
    await this.#change((jobs) => withoutJob(jobs, job.id));
    const { changedRooms: rooms, erased, damage } = search;
    // The member's name is part of what is erased, so the log has only the job's id.
    const fields = { token: job.token, job: job.id, rooms, messages: erased.count, bytes: erased.bytes };
    if (damage)
      this.#log.error(
        { ...fields, room: damage.metadata.room },
        "erased a member, except where there is damage",
      );
    else this.#log.info(fields, "erased a member");
  }

  /** Each beat waits for the last, so that they never pile up on a slow store. Never rejects. */
  async #beatUntil(signal: AbortSignal, job: MemberJob, search: MemberSearch): Promise<void> {
    const pauseMs = this.#tools.conf.erase_resume_ms / BEATS_PER_PERIOD;
    while (await delay(pauseMs, true, { signal }).catch(() => false)) {
      // Once damage is met the stored place stays behind it, so that whoever resumes the job reports it too.
      const afterRoom = search.damage ? job.afterRoom : search.afterRoom;
      await this.#change((jobs) => withBeat(jobs, job.id, afterRoom)).catch(() => {});
    }
  }

  /** At start-up every job is taken up. Later, only one that has not beaten since the last look. */
  async #resumeAbandoned(): Promise<void> {
    const { signal } = this.#closing;
    let beatsSeen: Map<string, number> | undefined;
    while (!signal.aborted) {
      // A store that cannot be read shows in the health, and is asked again next time.
      const jobs = await this.#storedJobs().catch(() => undefined);
      for (const job of leadingJobs(jobs ?? [])) {
        if (signal.aborted || this.#running.has(job.id) || (beatsSeen && beatsSeen.get(job.id) !== job.beats))
          continue;
        this.#log.info({ token: job.token, job: job.id }, "took up the erasure of a member");
        this.#run(job);
      }
      if (jobs) beatsSeen = new Map(jobs.map(({ id, beats }) => [id, beats]));
      await delay(this.#tools.conf.erase_resume_ms, undefined, { signal }).catch(() => {});
    }
  }

  async #storedJobs(): Promise<MemberJob[]> {
    return (await this.#records.read<MemberJob[]>(JOBS_KEY)) ?? [];
  }

  async #change(decide: (jobs: readonly MemberJob[]) => MemberJob[] | undefined): Promise<void> {
    await this.#records.update<MemberJob[]>(JOBS_KEY, (jobs = []) => decide(jobs));
  }
}

/** A refusal's detail may quote the member's name, which must stay out of the log. */
function problemOf(error: unknown): string {
  return error instanceof Refusal ? error.reason : messageOf(error);
}
