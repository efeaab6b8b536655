import type * as wire from "@postroom/contracts/board";
import type { Plain } from "../plain.js";
import type { BoardEvent, BoardPost } from "./types.js";

/** Past this many, the oldest provisional ordinal is trusted as if it were stored. */
const PROVISIONAL_MAX = 10_000;

/**
 * Where a watch resumes. An ordinal that is not yet stored can go to another post after a restart, so a
 * watch resumes from the last stored one, and the posts past it are remembered and not yielded again.
 */
export class WatchPosition {
  #settled: number | undefined;
  /** The newest ordinal of the current stream, and of any. */
  #cursor = 0;
  #highest = 0;
  #replaying = true;
  #caughtUp = false;
  #storedAtStart: number | undefined;
  readonly #provisional = new Map<number, string>();

  constructor(afterOrdinal: number | undefined) {
    this.#settled = afterOrdinal;
  }

  /** The `afterOrdinal` of a new stream. */
  resume(): number | undefined {
    this.#cursor = this.#settled ?? 0;
    this.#replaying = true;
    this.#storedAtStart = undefined;
    return this.#settled;
  }

  /** What is new in a frame. */
  eventsOf(frame: Plain<wire.WatchResponse>): BoardEvent[] {
    const events: BoardEvent[] = [];
    this.#storedAtStart ??= frame.durableOrdinal;
    if (frame.rosterChanged) events.push({ type: "roster", roster: frame.roster });
    if (frame.gap) {
      const { toOrdinal } = frame.gap;
      const fromOrdinal = Math.max(frame.gap.fromOrdinal, this.#replaying ? this.#highest + 1 : 0);
      if (fromOrdinal <= toOrdinal) events.push({ type: "gap", fromOrdinal, toOrdinal });
      this.#reach(toOrdinal);
    }
    for (const post of frame.posts) {
      const known = this.#provisional.get(post.ordinal);
      if (known === undefined || known !== markOf(post)) events.push({ type: "post", post });
      if (post.ordinal > frame.durableOrdinal) this.#provisional.set(post.ordinal, markOf(post));
      this.#reach(post.ordinal);
    }
    if (frame.caughtUp) {
      if (!this.#caughtUp) events.push({ type: "caught_up" });
      this.#caughtUp = true;
      this.#replaying = false;
      // Whatever was stored when the stream began has now been sent, or left out on purpose.
      this.#reach(this.#storedAtStart);
    }
    if (this.#cursor > 0 || this.#caughtUp) this.#settle(Math.min(this.#cursor, frame.durableOrdinal));
    return events;
  }

  #reach(ordinal: number): void {
    this.#cursor = Math.max(this.#cursor, ordinal);
    this.#highest = Math.max(this.#highest, ordinal);
  }

  #settle(stored: number): void {
    this.#settled = Math.max(this.#settled ?? 0, stored);
    for (const ordinal of this.#provisional.keys()) {
      if (ordinal > stored && this.#provisional.size <= PROVISIONAL_MAX) break;
      this.#provisional.delete(ordinal);
      this.#settled = Math.max(this.#settled, ordinal);
    }
  }
}

function markOf({ arrivedMs, ts, paneId }: BoardPost): string {
  return `${arrivedMs} ${ts} ${paneId}`;
}
