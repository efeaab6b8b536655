import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import type { Landmark } from "./types.js";

/** A trail keeps between this many of its latest landmarks and twice as many. */
const TRAIL_LENGTH = 1024;
/** Over all trails. At about 50 bytes each, they take 25 MB at most. */
const LANDMARKS_MAX = 500_000;
/** What a trail takes beside its landmarks, counted in landmarks. */
const TRAIL_OVERHEAD = 4;
/** The reader under which the client's fetches are kept. No member can have this name. */
export const FETCHES = "";

interface Given {
  readonly seq: number;
  readonly epochMs: number;
  readonly body: Uint8Array;
  readonly deleted?: boolean;
}

/** What to store with a position, so that a later call can tell whether the room still has this message. */
export function landmarkOf({ seq, epochMs, body, deleted }: Given): Landmark {
  return deleted ? { seq, epochMs } : { seq, epochMs, bodyCrc32: crc32(body) };
}

/**
 * The landmarks of a frame's messages. A checksum is slow, and is needed only while the server's clock may
 * still give a new message the same time. A later time in the frame shows that the clock has moved on.
 */
export function landmarksOf(messages: readonly Given[]): Landmark[] {
  const latestMs = Math.max(messages[0]?.epochMs ?? 0, messages.at(-1)?.epochMs ?? 0);
  return messages.map((message) =>
    message.epochMs === latestMs ? landmarkOf(message) : { seq: message.seq, epochMs: message.epochMs },
  );
}

/** What one reader was given in one room, in the order that it was given. */
interface Trail {
  readonly landmarks: Landmark[];
  /** A read has been refused with HISTORY_CHANGED since the last landmark was added. */
  changeReported: boolean;
}

/**
 * The messages that one client was given lately, so that a call which names only a seq can be sent with its
 * landmark. Members are kept apart: what one is given after a restore says nothing of what another has seen.
 */
export class Trails {
  readonly #trails = new LRUCache<string, Trail>({
    maxSize: LANDMARKS_MAX,
    sizeCalculation: ({ landmarks }) => landmarks.length + TRAIL_OVERHEAD,
  });

  add(room: string, reader: string, given: readonly Landmark[]): void {
    if (given.length === 0) return;
    const key = keyOf(room, reader);
    const landmarks = this.#trails.get(key)?.landmarks ?? [];
    for (const landmark of given) landmarks.push(landmark);
    if (landmarks.length >= 2 * TRAIL_LENGTH) landmarks.splice(0, landmarks.length - TRAIL_LENGTH);
    this.#trails.set(key, { landmarks, changeReported: false });
  }

  /** For an ack or a delete: the message at `seq`, or else the nearest later one, which vouches for it. */
  toWrite(room: string, reader: string, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    let nearest: Landmark | undefined;
    for (const { landmarks } of this.#of(room, reader)) {
      for (let at = landmarks.length - 1; at >= 0; at--) {
        const landmark = landmarks[at] as Landmark;
        if (landmark.seq === seq) return landmark;
        if (landmark.seq > seq && landmark.seq < (nearest?.seq ?? Infinity)) nearest = landmark;
      }
    }
    return nearest;
  }

  /**
   * The landmark for a read that goes on from `seq`. There is none once the caller has been told HISTORY_CHANGED,
   * because it may then have taken that seq from the new history.
   */
  toRead(room: string, reader: string, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    for (const { landmarks, changeReported } of this.#of(room, reader)) {
      const found = changeReported ? undefined : landmarks.findLast((landmark) => landmark.seq === seq);
      if (found) return found;
    }
    return undefined;
  }

  noteChangeReported(room: string, reader: string): void {
    for (const trail of this.#of(room, reader)) trail.changeReported = true;
  }

  /** Drops the reader's trail in a room, and that of the fetches, since an import after a destroy repeats seqs. */
  forget(room: string, reader: string): void {
    for (const name of [reader, FETCHES]) this.#trails.delete(keyOf(room, name));
  }

  /** The same for every reader. */
  forgetRoom(room: string): void {
    const ending = keyOf(room, "");
    for (const key of [...this.#trails.keys()]) if (key.endsWith(ending)) this.#trails.delete(key);
  }

  /** The reader's own trail, and then that of the fetches. */
  #of(room: string, reader: string): Trail[] {
    const own = reader === FETCHES ? undefined : this.#trails.get(keyOf(room, reader));
    return [own, this.#trails.get(keyOf(room, FETCHES))].filter((trail) => trail !== undefined);
  }
}

function keyOf(room: string, reader: string): string {
  return `${reader}\0${room}`;
}
