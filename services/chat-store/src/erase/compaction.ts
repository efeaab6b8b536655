import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal } from "@postroom/shared/refusal";
import type { RoomActivity } from "../rules/room.js";
import type { Job } from "../storage/compactor.js";
import type { ChatStorage } from "../storage/storage.js";
import { markScrubbed } from "../write/erasing-commands.js";
import type { Writer } from "../write/writer.js";

const NAMES_PER_PAGE = 1024;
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

  /** A damaged room does not stop the rest. It is thrown at the end. */
  async run(): Promise<void> {
    for (let after = "", more = true; more; ) {
      const rooms = await this.#storage.list({ prefix: "", after, limit: NAMES_PER_PAGE });
      await inParallel(rooms, ROOMS_AT_ONCE, async (room) => {
        if (await this.#scrubIfDue(room).catch(this.#noteObstacle)) this.progress.scrubbedRooms++;
        this.progress.searchedRooms++;
      });
      after = rooms.at(-1)?.name ?? after;
      more = rooms.length === NAMES_PER_PAGE;
    }
    this.progress.reclaiming = true;
    await this.#storage.compactor.reclaim(this.#job, this.#everErased);
    if (this.#obstacle) throw this.#obstacle;
  }

  async #scrubIfDue({ name, version }: RoomActivity): Promise<boolean> {
    await this.#job.turn();
    const state = (await this.#storage.room(name, version))?.state;
    if (state?.erasures) this.#everErased = true;
    // A marker has no table, so what its room held is out of reach already.
    if (!state || state.destroyed || state.scrubbed >= state.erasures) return false;
    await this.#storage.compactor.scrub(name, this.#job);
    await this.#writer.run(name, markScrubbed(name, state.erasures));
    return true;
  }

  readonly #noteObstacle = (error: unknown): false => {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    this.#obstacle ??= error;
    return false;
  };
}
