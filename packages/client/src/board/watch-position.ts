import type * as wire from "@postroom/contracts/board";
import type { Plain } from "../plain.js";
import type { AgentsEvent, BoardEvent, BoardLandmark, BoardPost } from "./types.js";

/** Past this many, the oldest provisional ordinal is trusted as if it were stored. */
const PROVISIONAL_MAX = 10_000;

interface Place {
  readonly afterOrdinal?: number | undefined;
  readonly landmark?: BoardLandmark | undefined;
}

/**
 * Where a watch resumes. An ordinal that is not yet stored can go to another post after a restart, so a
 * watch resumes from the last stored one, and the posts past it are remembered and not yielded again.
 *
 * It resumes from the last stored post that it was given, even if a filter has since left out later ones. After a
 * restore, those later ordinals may belong to posts that the filter lets through.
 */
export class WatchPosition {
  /** The newest ordinal that the watch has passed and takes to be stored. */
  #settled: number | undefined;
  /** The newest ordinal that the current stream has passed. */
  #reached = 0;
  /** The newest ordinal that any stream has passed. */
  #highest = 0;
  /** The current stream has not yet sent its own `caughtUp`. */
  #replaying = true;
  #caughtUp = false;
  #storedAtStart: number | undefined;
  /** By ordinal, the fingerprints of the posts that were yielded before they were stored. */
  readonly #provisional = new Map<number, string>();
  /** The posts of the current stream that are not yet known to be stored, oldest first. */
  #unsettled: BoardLandmark[] = [];
  #lastStored: BoardLandmark | undefined;
  /** Stands in for `#lastStored` until there is one. */
  #start: BoardLandmark | undefined;

  constructor({ afterOrdinal, landmark }: Place) {
    this.#settled = afterOrdinal;
    this.#start = landmark;
  }

  /** Where a new stream starts. */
  resume(): Place {
    this.#settled = this.#lastStored?.ordinal ?? this.#settled;
    this.#unsettled = [];
    this.#reached = this.#settled ?? 0;
    this.#replaying = true;
    this.#storedAtStart = undefined;
    return { afterOrdinal: this.#settled, landmark: this.#lastStored ?? this.#start };
  }

  /** What is new in a frame. */
  eventsOf(frame: Plain<wire.WatchResponse>): Array<BoardEvent | AgentsEvent> {
    const events: Array<BoardEvent | AgentsEvent> = [];
    this.#storedAtStart ??= frame.durableOrdinal;
    this.#start ??= frame.start;
    if (frame.rosterChanged) events.push({ type: "roster", roster: frame.roster });
    if (frame.gap) {
      const { toOrdinal } = frame.gap;
      const fromOrdinal = Math.max(frame.gap.fromOrdinal, this.#replaying ? this.#highest + 1 : 0);
      if (fromOrdinal <= toOrdinal) events.push({ type: "gap", fromOrdinal, toOrdinal });
      this.#reach(toOrdinal);
      this.#takeBack(frame.gap.fromOrdinal);
    }
    for (const post of frame.posts) {
      const known = this.#provisional.get(post.ordinal);
      if (known === undefined || known !== fingerprintOf(post)) events.push({ type: "post", post });
      if (post.ordinal > frame.durableOrdinal) this.#provisional.set(post.ordinal, fingerprintOf(post));
      this.#reach(post.ordinal);
      this.#unsettled.push(landmarkOfPost(post));
    }
    if (frame.agentsChanged) events.push({ type: "agents" });
    if (frame.caughtUp) {
      if (!this.#caughtUp) events.push({ type: "caught_up" });
      this.#caughtUp = true;
      this.#replaying = false;
      // Whatever was stored when the stream began has now been sent, or left out on purpose.
      this.#reach(this.#storedAtStart);
    }
    if (this.#reached > 0 || this.#caughtUp) this.#settle(Math.min(this.#reached, frame.durableOrdinal));
    return events;
  }

  #reach(ordinal: number): void {
    this.#reached = Math.max(this.#reached, ordinal);
    this.#highest = Math.max(this.#highest, ordinal);
  }

  #settle(stored: number): void {
    this.#settled = Math.max(this.#settled ?? 0, stored);
    for (const ordinal of this.#provisional.keys()) {
      if (ordinal > stored && this.#provisional.size <= PROVISIONAL_MAX) break;
      this.#provisional.delete(ordinal);
      this.#settled = Math.max(this.#settled, ordinal);
    }
    const settled = this.#settled;
    const firstLeft = this.#unsettled.findIndex(({ ordinal }) => ordinal > settled);
    this.#lastStored =
      this.#unsettled.splice(0, firstLeft < 0 ? Infinity : firstLeft).at(-1) ?? this.#lastStored;
  }

  /** A gap may name ordinals that were given before. Their posts are then no part of the history. */
  #takeBack(fromOrdinal: number): void {
    const stands = (landmark: BoardLandmark | undefined): boolean => (landmark?.ordinal ?? 0) < fromOrdinal;
    this.#unsettled = this.#unsettled.filter(stands);
    if (!stands(this.#lastStored)) this.#lastStored = undefined;
    if (!stands(this.#start)) this.#start = undefined;
  }
}

export function landmarkOfPost({ ordinal, arrivedMs }: BoardPost): BoardLandmark {
  return { ordinal, arrivedMs };
}

function fingerprintOf({ arrivedMs, ts, paneId }: BoardPost): string {
  return `${arrivedMs} ${ts} ${paneId}`;
}
