import { findMessage, storedSubjects } from "@postroom/broker/jetstream/reads";
import { type StreamInfo, streamInfo } from "@postroom/broker/jetstream/streams";
import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import type { Job } from "../compactor.js";
import { Deletions } from "./deletions.js";
import { ownerOf, type PageOwner } from "./page-owner.js";
import { ReachedPages } from "./reached-pages.js";
import type { LogRecord } from "./record.js";
import { decodeName } from "./subjects.js";
import type { SweptShard } from "./swept-shard.js";

const ROOMS_AT_ONCE = 4;

/**
 * Deletes the pages of a shard that no room reaches. It goes by what the streams hold and by nothing that a
 * replica remembers, so it finds a page however that was lost track of. Any number of sweeps may run at once.
 *
 * No clock decides whether a page may still be committed. Its owner does: see PageOwner. If the room has no later
 * record yet, the sweep writes one, and a writer that was merely slow then loses its compare-and-set.
 */
export class Sweep {
  readonly #shard: SweptShard;
  readonly #job: Job;
  readonly #reached: ReachedPages;
  readonly #atStart: StreamInfo["state"];
  /** The rooms that are being imported. Their pages are left for a later sweep. */
  readonly #importing = new Set<string>();
  /** Set once the log has had no room for a record. Pages that need one are left too, so that the rest can go. */
  #logFull: Refusal | undefined;

  static async start(shard: SweptShard, job: Job): Promise<Sweep> {
    return new Sweep(shard, job, await streamState(shard, shard.subjects.pageStream));
  }

  private constructor(shard: SweptShard, job: Job, atStart: StreamInfo["state"]) {
    this.#shard = shard;
    this.#job = job;
    this.#atStart = atStart;
    this.#reached = new ReachedPages(shard, atStart.last_seq, job);
  }

  /** The newest page that it looks at. */
  get lastPage(): number {
    return this.#atStart.last_seq;
  }

  /** After `mark`: whether the stream held more pages than the rooms reach. */
  get hasGarbage(): boolean {
    return this.#atStart.messages > this.#reached.pages.size;
  }

  /** Why some pages could not be judged: a room that cannot be walked may need them, or the log is full. */
  get obstacle(): Refusal | undefined {
    return this.#reached.unreadable.values().next().value ?? this.#logFull;
  }

  get metImports(): boolean {
    return this.#importing.size > 0;
  }

  /** Finds the pages that are in use. `seen` is given each room's newest record. */
  async mark(seen?: (last: LogRecord) => void): Promise<void> {
    const { link, subjects, barrier } = this.#shard;
    const pattern = subjects.room();
    const found = await storedSubjects(link, subjects.logStream, pattern, await barrier.pass());
    await inParallel(found, ROOMS_AT_ONCE, async (subject) => {
      const last = await this.#reached.add(decodeName(subject.slice(pattern.length - 1)));
      if (last) seen?.(last);
    });
  }

  /** Deletes the others. Wait after `mark`, for the readers that were on their way to a replaced page. */
  async deleteGarbage(): Promise<void> {
    const { link, subjects } = this.#shard;
    const { pages } = this.#reached;
    const deletions = new Deletions(link, subjects.pageStream, this.#job);
    for (let seq = pages.firstAbsent(1); seq <= this.lastPage; ) {
      await this.#job.turn();
      const page = await findMessage(link, subjects.pageStream, { seq, next_by_subj: subjects.page });
      if (!page || page.seq > this.lastPage) break;
      if (!pages.has(page.seq) && (await this.#isDecided(ownerOf(page))) && !pages.has(page.seq))
        await deletions.add(page);
      seq = pages.firstAbsent(page.seq + 1);
    }
    await deletions.finish();
  }

  /** Whether a page of this owner's that has not been reached never will be. It may reach more pages. */
  async #isDecided(owner: PageOwner | undefined): Promise<boolean> {
    const reached = this.#reached;
    if (!owner) return reached.unreadable.size === 0;
    const { room, previous } = owner;
    if (reached.unreadable.has(room)) return false;
    if (reached.walkedSeq(room) > previous) return true;
    if (this.#importing.has(room) || this.#logFull) return false;
    try {
      const seq = await this.#shard.writer.fence(room, previous, this.#job.signal);
      if (seq === undefined) this.#importing.add(room);
      else await reached.add(room, seq);
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT", "LIMIT_REACHED")) throw error;
      if (error.reason === "LIMIT_REACHED") this.#logFull = error;
      else reached.unreadable.set(room, error);
    }
    return !reached.unreadable.has(room) && reached.walkedSeq(room) > previous;
  }
}

export async function streamState({ link }: SweptShard, stream: string): Promise<StreamInfo["state"]> {
  const info = await streamInfo(link, stream);
  if (!info) throw new Refusal("STORE_UNAVAILABLE", `the stream ${stream} is gone`);
  return info.state;
}
