import { findMessage } from "@postroom/broker/jetstream/reads";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import type { Job } from "../compactor.js";
import { PageSet } from "./page-set.js";
import { decodeRecord, type LogRecord } from "./record.js";
import type { SweptShard } from "./swept-shard.js";
import { nodesOf } from "./tree-walk.js";

/** A walk starts again when a busy room's pages are replaced and deleted under it. */
const WALK_ATTEMPTS = 3;

/** The pages up to `lastPage` that the rooms of one shard reach. */
export class ReachedPages {
  readonly pages = new PageSet();
  /** The rooms whose pages are not all known, and why. */
  readonly unreadable = new Map<string, Refusal>();
  readonly #shard: SweptShard;
  readonly #lastPage: number;
  readonly #job: Job;
  /** By room, the log's seq of the record whose tree was walked. */
  readonly #walkedSeqs = new Map<string, number>();

  constructor(shard: SweptShard, lastPage: number, job: Job) {
    this.#shard = shard;
    this.#lastPage = lastPage;
    this.#job = job;
  }

  /** 0 for a room that has not been added. */
  walkedSeq(room: string): number {
    return this.#walkedSeqs.get(room) ?? 0;
  }

  /** Adds the pages of a room that has a record at `seqMin` or later. Gives the record, if it can be read. */
  async add(room: string, seqMin = 1): Promise<LogRecord | undefined> {
    const { link, subjects } = this.#shard;
    let last: LogRecord | undefined;
    for (let attempt = 1; ; attempt++) {
      await this.#job.turn();
      const stored = await findMessage(
        link,
        subjects.logStream,
        { last_by_subj: subjects.room(room) },
        seqMin,
      );
      try {
        last = stored && decodeRecord(room, stored);
        if (last) await this.#walk(room, last);
        return last;
      } catch (error) {
        if (!isRefusal(error, "STORE_CORRUPT", "STORE_UNAVAILABLE")) throw error;
        if (isRefusal(error, "STORE_UNAVAILABLE") && attempt < WALK_ATTEMPTS) continue;
        this.unreadable.set(room, error as Refusal);
        return last;
      }
    }
  }

  async #walk(room: string, { root, seq }: LogRecord): Promise<void> {
    for await (const [page, node] of nodesOf(this.#shard.snapshots.uncachedTree(room, root))) {
      const items = "items" in node ? node.items : [];
      const packs = items.flatMap(([, value]) => (typeof value === "string" ? [] : value.packs));
      for (const reached of [page, ...packs]) if (reached <= this.#lastPage) this.pages.add(reached);
      await this.#job.turn();
    }
    this.#walkedSeqs.set(room, seq);
  }
}
