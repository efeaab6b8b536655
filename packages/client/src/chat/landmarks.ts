import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import type { Landmark } from "./types.js";

/** A trail keeps between this many of its latest landmarks and twice as many. */
const TRAIL_LENGTH = 1024;
/** Over all trails. At about 50 bytes each, they take 25 MB at most. */
const LANDMARKS_MAX = 500_000;
/** What a trail takes beside its landmarks, counted in landmarks. */
const TRAIL_OVERHEAD = 4;

/** Whom a call is for. With no `member` it is a fetch, and with no `asMember` it is the service's own call. */
export interface Recipient {
  readonly member?: string | undefined;
  readonly asMember?: string | undefined;
}

interface Given {
  readonly seq: number;
  readonly epochMs: number;
  readonly body: Uint8Array;
  readonly deleted?: boolean;
  readonly editedSeq?: number;
}

/** What to store with a position, so that a later call can tell whether the room still has this message. */
export function landmarkOf({ seq, epochMs, body, deleted, editedSeq }: Given): Landmark {
  // In a timeline an edited message has the body of its edit, which is not the one that the server would compare.
  return deleted || editedSeq ? { seq, epochMs } : { seq, epochMs, bodyCrc32: crc32(body) };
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

/** What one member's loops, or one caller's fetches, were given in one room, in the order that it was given. */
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

  add(room: string, to: Recipient, given: readonly Landmark[]): void {
    if (given.length === 0) return;
    const [key] = keysOf(room, to);
    const landmarks = this.#trails.get(key)?.landmarks ?? [];
    for (const landmark of given) landmarks.push(landmark);
    if (landmarks.length >= 2 * TRAIL_LENGTH) landmarks.splice(0, landmarks.length - TRAIL_LENGTH);
    this.#trails.set(key, { landmarks, changeReported: false });
  }

  /** For an ack or a delete: the message at `seq`, or else the nearest later one, which vouches for it. */
  toWrite(room: string, to: Recipient, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    let nearest: Landmark | undefined;
    for (const { landmarks } of this.#of(room, to)) {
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
  toRead(room: string, to: Recipient, seq: number | undefined): Landmark | undefined {
    if (!seq) return undefined;
    for (const { landmarks, changeReported } of this.#of(room, to)) {
      const found = changeReported ? undefined : landmarks.findLast((landmark) => landmark.seq === seq);
      if (found) return found;
    }
    return undefined;
  }

  noteChangeReported(room: string, to: Recipient): void {
    for (const trail of this.#of(room, to)) trail.changeReported = true;
  }

  /** Drops what the recipient was given in a room, since an import after a destroy repeats seqs. */
  forget(room: string, to: Recipient): void {
    for (const key of keysOf(room, to)) this.#trails.delete(key);
  }

  /** The same for everyone. */
  forgetRoom(room: string): void {
    for (const key of [...this.#trails.keys()]) if (key.endsWith(`\0${room}`)) this.#trails.delete(key);
  }

  #of(room: string, to: Recipient): Trail[] {
    return keysOf(room, to)
      .map((key) => this.#trails.get(key))
      .filter((trail) => trail !== undefined);
  }
}

/** The recipient's own trail, and then those that it falls back on. A call made for a member has only that member's. */
function keysOf(room: string, { member, asMember }: Recipient): [string, ...string[]] {
  const fetchesOf = (name = ""): string => `fetches ${name}\0${room}`;
  if (!member) return [fetchesOf(asMember)];
  const loops = `loops ${member}\0${room}`;
  return asMember === undefined ? [loops, fetchesOf(member), fetchesOf()] : [loops, fetchesOf(member)];
}
