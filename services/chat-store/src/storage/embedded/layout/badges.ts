import type { RoomState } from "../../../rules/room-state.js";
import { LEAF_SEQS } from "./speaker-index.js";
import type { Wanted } from "./speaker-search.js";
import { speakerOf } from "./speakers.js";

/** Enough for a page of members. */
const KEPT_MAX = 128;

interface Counted extends Pick<RoomState, "headSeq" | "firstSeq" | "deletedCount"> {
  readonly afterSeq: number;
  readonly countMax: number;
  readonly count: number;
}

/**
 * Counts a room's badges. A member who acks deliveries and reads nothing would have the same long stretch
 * counted for each ack, so the latest long counts are kept, and only what came since is added to them.
 */
export class Badges {
  readonly #search: (wanted: Wanted) => Promise<{ count: number }>;
  /** By speaker. */
  #kept: Map<number, Counted> | undefined;

  /** `search` must take the room's state as it is called. */
  constructor(search: (wanted: Wanted) => Promise<{ count: number }>) {
    this.#search = search;
  }

  async count(state: RoomState, member: string, afterSeq: number, countMax: number): Promise<number> {
    const { headSeq, firstSeq, deletedCount } = state;
    const except = speakerOf(Buffer.from(member));
    if (headSeq - afterSeq <= LEAF_SEQS) return (await this.#search({ afterSeq, except, countMax })).count;

    const kept = this.#kept?.get(except);
    const holds =
      kept?.afterSeq === afterSeq &&
      kept.countMax === countMax &&
      kept.firstSeq === firstSeq &&
      kept.deletedCount === deletedCount;
    const before = holds ? kept : { headSeq: afterSeq, count: 0 };
    if (before.count === countMax) return countMax;
    const rest = await this.#search({ afterSeq: before.headSeq, except, countMax: countMax - before.count });
    const count = before.count + rest.count;
    if (!this.#kept || this.#kept.size >= KEPT_MAX) this.#kept = new Map();
    this.#kept.set(except, { headSeq, firstSeq, deletedCount, afterSeq, countMax, count });
    return count;
  }
}
