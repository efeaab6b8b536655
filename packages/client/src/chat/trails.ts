import { LRUCache } from "lru-cache";
import type { Recipient } from "./landmarks.js";
import type { Landmark } from "./types.js";

/** A trail keeps at least this many of its latest landmarks, and at most twice as many. */
const TRAIL_LENGTH = 1024;
/** Over all trails. They take under 20 MB in long trails, and about 80 MB if each trail has only one or two. */
const LANDMARKS_MAX = 500_000;
/** Each trail counts as this many more, which bounds the number of trails. */
const TRAIL_OVERHEAD = 4;
/** A landmark is kept as its seq, its time and its checksum. Objects would give the collector far more to do. */
const STRIDE = 3;
const NO_CHECKSUM = -1;
/** The landmarks of a frame are a run. Small ones are joined up to this length. To grow a longer one would copy too much. */
const RUN_LENGTH = 16;

/** Trails by their owner, and then by their room. */
type Shelf = Map<string, Map<string, Trail>>;

/** What one member's loops, or one caller's fetches, were given in one room, in the order that it was given. */
interface Trail {
  readonly shelf: Shelf;
  readonly owner: string;
  readonly room: string;
  /** The landmarks, oldest run first. */
  readonly runs: number[][];
  length: number;
  /** A read has been refused with HISTORY_CHANGED since the last landmark was added. */
  changeReported: boolean;
}

/**
 * The messages that one client was given lately, so that a call which names only a seq can be sent with its
 * landmark. Members are kept apart: what one is given after a restore says nothing of what another has seen.
 */
export class Trails {
  readonly #loops: Shelf = new Map();
  /** The service's own fetches have the empty name. */
  readonly #fetches: Shelf = new Map();
  readonly #sizes = new LRUCache<Trail, number>({
    maxSize: LANDMARKS_MAX,
    sizeCalculation: (size) => size,
    noDisposeOnSet: true,
    dispose: (_, { shelf, owner, room }) => {
      const rooms = shelf.get(owner);
      if (rooms?.delete(room) && rooms.size === 0) shelf.delete(owner);
    },
  });

  add(room: string, { member, asMember = "" }: Recipient, given: readonly Landmark[]): void {
    if (given.length === 0) return;
    const trail = member ? trailOn(this.#loops, member, room) : trailOn(this.#fetches, asMember, room);
    const { runs } = trail;
    const run = runOf(given.length > TRAIL_LENGTH ? given.slice(-TRAIL_LENGTH) : given);
    const last = runs.at(-1);
    if (last && last.length + run.length <= RUN_LENGTH * STRIDE) last.push(...run);
    else runs.push(run);
    trail.length += run.length / STRIDE;
    while (trail.length - lengthOf(runs[0]) >= TRAIL_LENGTH) trail.length -= lengthOf(runs.shift());
    trail.changeReported = false;
    this.#sizes.set(trail, trail.length + TRAIL_OVERHEAD);
  }

  /** For an ack or a delete: the message at `seq`, or else the nearest later one, which vouches for it. */
  toWrite(room: string, to: Recipient, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    let nearest: Landmark | undefined;
    for (const trail of this.#of(room, to)) {
      const found = firstFrom(trail, seq);
      if (found?.seq === seq) return found;
      if (found && (!nearest || found.seq < nearest.seq)) nearest = found;
    }
    return nearest;
  }

  /**
   * The landmark for a read that goes on from `seq`. There is none once the caller has been told HISTORY_CHANGED,
   * because it may then have taken that seq from the new history.
   */
  toRead(room: string, to: Recipient, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    for (const trail of this.#of(room, to)) {
      const found: Landmark | undefined = trail.changeReported ? undefined : firstFrom(trail, seq);
      if (found?.seq === seq) return found;
    }
    return undefined;
  }

  noteChangeReported(room: string, to: Recipient): void {
    for (const trail of this.#of(room, to)) trail.changeReported = true;
  }

  /** Drops what the recipient was given in a room, since an import after a destroy repeats seqs. */
  forget(room: string, to: Recipient): void {
    for (const trail of this.#of(room, to)) this.#sizes.delete(trail);
  }

  /** The same for everyone. */
  forgetRoom(room: string): void {
    for (const trail of [...this.#sizes.keys()]) if (trail.room === room) this.#sizes.delete(trail);
  }

  /** The recipient's own trail, and then those that it falls back on. A call made for a member has only that member's. */
  #of(room: string, { member, asMember }: Recipient): Trail[] {
    const trails: Trail[] = [];
    if (member) this.#use(this.#loops.get(member)?.get(room), trails);
    this.#use(this.#fetches.get(member || (asMember ?? ""))?.get(room), trails);
    if (member && asMember === undefined) this.#use(this.#fetches.get("")?.get(room), trails);
    return trails;
  }

  #use(trail: Trail | undefined, used: Trail[]): void {
    if (trail && this.#sizes.get(trail)) used.push(trail);
  }
}

function trailOn(shelf: Shelf, owner: string, room: string): Trail {
  const rooms = shelf.get(owner) ?? new Map<string, Trail>();
  const known = rooms.get(room);
  if (known) return known;
  const trail = { shelf, owner, room, runs: [], length: 0, changeReported: false };
  shelf.set(owner, rooms.set(room, trail));
  return trail;
}

function runOf(landmarks: readonly Landmark[]): number[] {
  const run = new Array<number>(landmarks.length * STRIDE);
  let at = 0;
  for (const { seq, epochMs, bodyCrc32 = NO_CHECKSUM } of landmarks) {
    run[at++] = seq;
    run[at++] = epochMs;
    run[at++] = bodyCrc32;
  }
  return run;
}

function lengthOf(run: readonly number[] = []): number {
  return run.length / STRIDE;
}

/** The landmark with the lowest seq from `wanted` on. If that seq was given twice, it is the later. */
function firstFrom({ runs }: Trail, wanted: number): Landmark | undefined {
  let [foundSeq, foundAt] = [Infinity, 0];
  let foundIn: number[] | undefined;
  for (let index = runs.length - 1; index >= 0 && foundSeq !== wanted; index--) {
    const run = runs[index] as number[];
    for (let at = run.length - STRIDE; at >= 0; at -= STRIDE) {
      const seq = run[at] as number;
      if (seq < wanted || seq >= foundSeq) continue;
      foundSeq = seq;
      foundIn = run;
      foundAt = at;
    }
  }
  if (!foundIn) return undefined;
  const [seq, epochMs, bodyCrc32] = foundIn.slice(foundAt, foundAt + STRIDE) as [number, number, number];
  return bodyCrc32 === NO_CHECKSUM ? { seq, epochMs } : { seq, epochMs, bodyCrc32 };
}
