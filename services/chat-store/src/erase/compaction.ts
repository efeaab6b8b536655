import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal } from "@postroom/shared/refusal";
import { JOBS_ROOM } from "../rules/member-jobs.js";
import type { Job } from "../storage/compactor.js";
import type { ChatStorage } from "../storage/storage.js";
import { markScrubbed } from "../write/erasing-commands.js";
import type { Writer } from "../write/writer.js";

const NAMES_PER_PAGE = 4096;
const ROOMS_AT_ONCE = 8;

/** One run of Compact: it scrubs each room that has erasures to catch up on, and then reclaims the space. */
export class Compaction {
  readonly #storage: ChatStorage;
  readonly #writer: Writer;
  readonly #job: Job;
  readonly progress = { searchedRooms: 0, scrubbedRooms: 0, reclaiming: false };
  #everErased = false;
  /** The first reason why a room could not be scrubbed. */
  #obstacle: unknown;

  constructor(storage: ChatStorage, writer: Writer, job: Job) {
    this.#storage = storage;
    this.#writer = writer;
    this.#job = job;
  }

  /** A damaged room or a full stream does not stop the rest, which may be what makes room. It is thrown at the end. */
  async run(): Promise<void> {
    // The jobs room has held the names of erased members. It is scrubbed by name, since not every back end lists it,
    // and is left out of the counts, since no caller knows of it.
    await this.#scrubIfDue(JOBS_ROOM).catch(this.#noteObstacle);
    for (let after = "", more = true; more; ) {
      const names = await this.#storage.roomNames("", after, NAMES_PER_PAGE);
      await inParallel(names, ROOMS_AT_ONCE, async (name) => {
        if (name === JOBS_ROOM) return;
        if (await this.#scrubIfDue(name).catch(this.#noteObstacle)) this.progress.scrubbedRooms++;
        this.progress.searchedRooms++;
      });
      after = names.at(-1) ?? after;
      more = names.length === NAMES_PER_PAGE;
    }
    this.progress.reclaiming = true;
    await this.#storage.compactor.reclaim(this.#job, this.#everErased);
    if (this.#obstacle) throw this.#obstacle;
  }

  async #scrubIfDue(name: string): Promise<boolean> {
    await this.#job.turn();
    const state = (await this.#storage.roomOrMarker(name))?.state;
    if (state?.erasures) this.#everErased = true;
    // A marker has no table, so what its room held is out of reach already.
    if (!state || state.destroyed || state.scrubbed >= state.erasures) return false;
    await this.#storage.compactor.scrub(name, this.#job);
    await this.#writer.run(name, markScrubbed(name, state.erasures));
    return true;
  }

  readonly #noteObstacle = (error: unknown): false => {
    if (!isRefusal(error, "STORE_CORRUPT", "LIMIT_REACHED")) throw error;
    this.#obstacle ??= error;
    return false;
  };
}
