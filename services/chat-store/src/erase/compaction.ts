import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { roomPages } from "../read/list-rooms.js";
import type { RoomActivity } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { Job } from "../storage/compactor.js";
import { isHiddenName } from "../storage/hidden-name.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Departures } from "../write/departures.js";
import { markScrubbed } from "../write/erasing-commands.js";
import type { Writer } from "../write/writer.js";

const NAMES_PER_PAGE = 1024;
/** Their edits share flushes. */
const ROOMS_AT_ONCE = 16;
const SCRUB_ATTEMPTS_MAX = 8;

/** Drops what else holds the names of these destroyed rooms, and gives those that nobody needs any more. */
export type ReleaseNames = (markers: ReadonlyMap<string, RoomState>) => Promise<string[]>;

/**
 * One run of Compact: it scrubs each room that has erasures to catch up on, hides the names of destroyed rooms, and
 * then reclaims the space.
 */
export class Compaction {
  readonly #storage: ChatStorage;
  readonly #writer: Writer;
  readonly #departures: Departures;
  readonly #job: Job;
  readonly #releaseNames: ReleaseNames;
  readonly progress = { searchedRooms: 0, scrubbedRooms: 0, reclaiming: false };
  #everErased = false;
  /** The first reason why a room could not be scrubbed. */
  #obstacle: unknown;

  constructor(
    storage: ChatStorage,
    writer: Writer,
    departures: Departures,
    job: Job,
    releaseNames: ReleaseNames,
  ) {
    this.#storage = storage;
    this.#writer = writer;
    this.#departures = departures;
    this.#job = job;
    this.#releaseNames = releaseNames;
  }

  /** A damaged room does not stop the rest. It is thrown at the end. */
  async run(): Promise<void> {
    const storage = this.#storage;
    const [first] = await storage.list({ prefix: "", after: "", limit: 1, markers: "all" });
    this.#everErased = first !== undefined && isHiddenName(first.name);
    for await (const rooms of roomPages(storage, { prefix: "", limit: NAMES_PER_PAGE, markers: "named" }))
      await this.#compactPage(rooms);
    await this.#departures.forgetDestroyed();
    this.progress.reclaiming = true;
    await storage.compactor.reclaim(this.#job, this.#everErased);
    if (this.#obstacle) throw this.#obstacle;
  }

  async #compactPage(rooms: readonly RoomActivity[]): Promise<void> {
    const markers = new Map<string, RoomState>();
    await inParallel(rooms, ROOMS_AT_ONCE, async (room) => {
      const state = await this.#scrubIfDue(room).catch(this.#noteObstacle);
      if (state?.destroyed) markers.set(room.name, state);
      this.progress.searchedRooms++;
    });
    const released = markers.size > 0 ? await this.#releaseNames(markers) : [];
    if (released.length === 0) return;
    await this.#storage.compactor.hideNames(
      released.map((name) => ({ name, version: markers.get(name)?.version ?? 0 })),
    );
  }

  /** Gives the state that was scrubbed, if any. */
  async #scrubIfDue({ name, version }: RoomActivity): Promise<RoomState | undefined> {
    await this.#job.turn();
    let state = (await this.#storage.room(name, version))?.state;
    if (state?.erasures) this.#everErased = true;
    for (let attempt = 0; state && (state.destroyed || state.scrubbed < state.erasures); attempt++) {
      if (attempt === SCRUB_ATTEMPTS_MAX)
        throw new Refusal("CHAT_RETRY", `the room ${quote(name)} keeps being destroyed`, { room: name });
      await this.#storage.compactor.scrub(name, this.#job);
      const now = (await this.#storage.room(name))?.state;
      // A destroy ends a scrub, and leaves the keys to the marker.
      if (now?.incarnation === state.incarnation) return this.#finish(name, state);
      state = now;
    }
    return undefined;
  }

  async #finish(name: string, state: RoomState): Promise<RoomState> {
    if (state.destroyed) return state;
    await this.#writer.run(name, markScrubbed(name, state.erasures));
    this.progress.scrubbedRooms++;
    return state;
  }

  readonly #noteObstacle = (error: unknown): undefined => {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    this.#obstacle ??= error;
    return undefined;
  };
}
