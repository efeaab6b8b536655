import { setTimeout as delay } from "node:timers/promises";
import { inParallel } from "@postroom/shared/in-parallel";
import type { ChatConf } from "../../conf.js";
import type { Compactor, Job } from "../compactor.js";
import { unlessGone } from "../layout/room-editor.js";
import { scrubTable } from "../layout/scrub.js";
import { Deletions } from "./deletions.js";
import { MemberSubjects } from "./member-subjects.js";
import { repack } from "./repack.js";
import type { Shard } from "./shard.js";
import type { Shards } from "./shards.js";
import { Sweep, streamState } from "./sweep.js";
import { TreeEditor } from "./tree-editor.js";

const ROOMS_AT_ONCE = 4;

/** Any number of replicas may compact at once. */
export class JetStreamCompactor implements Compactor {
  readonly #shards: Shards;
  readonly #conf: ChatConf;

  constructor(shards: Shards, conf: ChatConf) {
    this.#shards = shards;
    this.#conf = conf;
  }

  async storedBytes(): Promise<number> {
    const states = await this.#shards.askAll((shard) =>
      Promise.all(
        [shard.subjects.logStream, shard.subjects.pageStream].map((name) => streamState(shard, name)),
      ),
    );
    return states.flat().reduce((sum, { bytes }) => sum + bytes, 0);
  }

  async scrub(room: string, job: Job): Promise<void> {
    const shard = await this.#shards.placements.holding(room);
    if (!shard) return;
    const editor = new TreeEditor(shard, this.#conf, room);
    await scrubTable(editor, job, this.#conf.trimmed_keys_max)
      .then(() => repack(editor, job))
      .catch(unlessGone);
  }

  async reclaim(job: Job): Promise<void> {
    // A checkpoint that began before a scrub may still be writing pages, which the sweep must see.
    await this.#grace(job);
    const outcomes = await this.#shards.askAll((shard) => Promise.allSettled([this.#reclaim(shard, job)]));
    for (const outcome of outcomes.flat()) if (outcome.status === "rejected") throw outcome.reason;
  }

  async #reclaim(shard: Shard, job: Job): Promise<void> {
    const { link, subjects } = shard;
    const sweep = await Sweep.start(shard, job);
    /** The rooms that have had erasures, each with the oldest record that it needs. */
    const erased: Array<[room: string, seq: number]> = [];
    await sweep.mark(({ commit, recent, seq }) => {
      if (commit.state.erasures > 0) erased.push([commit.room, recent[0] ?? seq]);
    });
    await this.#grace(job);
    await sweep.deleteGarbage();
    const deletions = new Deletions(link, subjects.logStream, job);
    await inParallel(erased, ROOMS_AT_ONCE, ([room, seq]) => deletions.addBefore(subjects.room(room), seq));
    // The next step may write records, for which a full log has room only after these deletions.
    await deletions.finish();
    await new MemberSubjects(shard, deletions, job).clear();
    await deletions.finish();
    if (sweep.obstacle) throw sweep.obstacle;
  }

  #grace({ signal }: Job): Promise<void> {
    return delay(this.#conf.compact_grace_ms, undefined, { signal });
  }
}
