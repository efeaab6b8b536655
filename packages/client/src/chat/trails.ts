import { LRUCache } from "lru-cache";
import type { Recipient } from "./landmarks.js";
import type { Landmark } from "./types.js";

/** A trail keeps between this many of its latest landmarks and twice as many. */
const TRAIL_LENGTH = 1024;
/** Over all trails. At about 40 bytes each, they take 20 MB at most. */
const LANDMARKS_MAX = 500_000;
/** What a trail takes beside its landmarks, counted in landmarks. */
const TRAIL_OVERHEAD = 4;
/** A landmark is kept as its seq, its time and its checksum. Objects would give the collector far more to do. */
const STRIDE = 3;
const NO_CHECKSUM = -1;

/** Trails by their owner, and then by their room. */
type Shelf = Map<string, Map<string, Trail>>;

/** What one member's loops, or one caller's fetches, were given in one room, in the order that it was given. */
interface Trail {
  readonly shelf: Shelf;
  readonly owner: string;
  readonly room: string;
  readonly numbers: number[];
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
    const { numbers } = trail;
    for (const { seq, epochMs, bodyCrc32 } of given) numbers.push(seq, epochMs, bodyCrc32 ?? NO_CHECKSUM);
    if (numbers.length >= 2 * TRAIL_LENGTH * STRIDE)
      numbers.splice(0, numbers.length - TRAIL_LENGTH * STRIDE);
    trail.changeReported = false;
    this.#sizes.set(trail, numbers.length / STRIDE + TRAIL_OVERHEAD);
  }

  /** For an ack or a delete: the message at `seq`, or else the nearest later one, which vouches for it. */
  toWrite(room: string, to: Recipient, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    let nearest: Landmark | undefined;
    for (const { numbers } of this.#of(room, to)) {
      let nearestSeq = nearest?.seq ?? Infinity;
      let nearestAt = -1;
      for (let at = numbers.length - STRIDE; at >= 0; at -= STRIDE) {
        const given = numbers[at] as number;
        if (given === seq) return landmarkAt(numbers, at);
        if (given < seq || given >= nearestSeq) continue;
        nearestSeq = given;
        nearestAt = at;
      }
      if (nearestAt >= 0) nearest = landmarkAt(numbers, nearestAt);
    }
    return nearest;
  }

  /**
   * The landmark for a read that goes on from `seq`. There is none once the caller has been told HISTORY_CHANGED,
   * because it may then have taken that seq from the new history.
   */
  toRead(room: string, to: Recipient, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    for (const { numbers, changeReported } of this.#of(room, to)) {
      if (changeReported) continue;
      for (let at = numbers.length - STRIDE; at >= 0; at -= STRIDE)
        if (numbers[at] === seq) return landmarkAt(numbers, at);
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
  const trail = { shelf, owner, room, numbers: [], changeReported: false };
  shelf.set(owner, rooms.set(room, trail));
  return trail;
}

function landmarkAt(numbers: readonly number[], at: number): Landmark {
  const [seq, epochMs, bodyCrc32] = numbers.slice(at, at + STRIDE) as [number, number, number];
  return bodyCrc32 === NO_CHECKSUM ? { seq, epochMs } : { seq, epochMs, bodyCrc32 };
}
