import { stateOf } from "../../delivery/engine/reading.js";
import type { FeedTools } from "../feed-tools.js";
import { type GroupBookmark, holdsNothing, isGone } from "./fit.js";

export interface StoredBookmark extends GroupBookmark {
  /** 1 if from_now put the bookmark here, and the group has been sent nothing of the room since. */
  readonly unsent: number;
  /** The calls that ended with the frame after the bookmark sent and not committed. */
  readonly attempts: number;
  /** Those of them in which it was the first such frame of all, so the worker may have failed on it. */
  readonly stops: number;
}

/** In the order in which they decide which of two bookmarks is further. */
const ORDER = [
  "rewinds",
  "incarnation",
  "seq",
  "trimmedSeq",
  "deletions",
  "deletionHead",
  "createdMs",
] as const;
/** As they are stored. Zeros at the end are left out. */
const FIELDS = [...ORDER, "unsent", "attempts", "stops"] as const;
const SAVES_AT_ONCE = 2048;

type Change = (stored: StoredBookmark | undefined) => GroupBookmark | undefined | null;

/**
 * A group's stored bookmarks, a record for each room. A bookmark only moves forward, so saves are safe to race. A room
 * has its record before the group is sent any of it, so a group with none needs no notice of a destroy.
 */
export class Bookmarks {
  readonly #tools: FeedTools;
  readonly #prefix: string;

  constructor(tools: FeedTools, groupId: string) {
    this.#tools = tools;
    this.#prefix = `group/${groupId}/room/`;
  }

  async get(room: string): Promise<StoredBookmark | undefined> {
    const numbers = await this.#tools.records.read<number[]>(this.#prefix + room);
    return numbers && unpack(numbers);
  }

  /** For a group that is being made. */
  async fill(bookmarks: Iterable<readonly [string, GroupBookmark]>): Promise<void> {
    await inBatches(bookmarks, (room, bookmark) =>
      this.change(room, (stored) => (!stored || isPast(bookmark, stored) ? bookmark : undefined)),
    );
  }

  /** Call it before the first frame of a room that has no record, or an `unsent` one. */
  async begin(room: string, start: GroupBookmark): Promise<void> {
    await this.change(room, (stored) =>
      stored?.unsent ? { ...stored, unsent: 0 } : stored ? undefined : start,
    );
  }

  /** The record of a room that is gone goes once the group has been told, and a late commit does not bring it back. */
  async commit(bookmarks: ReadonlyMap<string, GroupBookmark>): Promise<void> {
    await inBatches(bookmarks, async (room, bookmark) => {
      const after = await this.change(room, (stored) =>
        stored && isPast(bookmark, stored) ? bookmark : undefined,
      );
      if (after && after.createdMs > 0) return;
      const state = stateOf(await this.#tools.storage.room(room));
      await this.change(room, (stored) => {
        if (isGone(state)) return stored && holdsNothing(stored, state) ? null : undefined;
        return !stored && bookmark.incarnation === state.incarnation ? bookmark : undefined;
      });
    });
  }

  /** Counts a call that ended without committing these frames, which are the first such of their rooms, in order. */
  async countAttempt(frames: ReadonlyMap<string, GroupBookmark>): Promise<void> {
    const [firstRoom] = frames.keys();
    await inBatches(frames, (room, sent) =>
      this.change(room, (stored): StoredBookmark | undefined => {
        if (!stored || !isPast(sent, stored)) return undefined;
        // The worker may have acted on a notice of a destroy, so not even a restore of that room may take it back.
        const createdMs = sent.createdMs === 0 ? 0 : stored.createdMs;
        const stops = stored.stops + Number(room === firstRoom);
        return { ...stored, createdMs, attempts: stored.attempts + 1, stops };
      }),
    );
  }

  /** As `Records.update`. */
  async change(room: string, change: Change): Promise<StoredBookmark | undefined> {
    const { records, era } = this.#tools;
    const numbers = await records.update<number[]>(this.#prefix + room, (stored) => {
      era.requireCurrent();
      const next = change(stored && unpack(stored));
      return next && pack(next, FIELDS);
    });
    return numbers && unpack(numbers);
  }

  async *pages(): AsyncGenerator<Array<{ room: string; bookmark: StoredBookmark }>, void> {
    for await (const page of this.#tools.records.pages(this.#prefix)) {
      yield page.map(({ key, value }) => ({
        room: key.slice(this.#prefix.length),
        bookmark: unpack(value as number[]),
      }));
    }
  }
}

export function pack(
  bookmark: Partial<StoredBookmark>,
  fields: ReadonlyArray<keyof StoredBookmark> = ORDER,
): number[] {
  const numbers = fields.map((name) => bookmark[name] ?? 0);
  return numbers.slice(0, numbers.findLastIndex((number) => number !== 0) + 1);
}

export function unpack(numbers: readonly number[]): StoredBookmark {
  const [rewinds = 0, incarnation = 0, seq = 0, trimmedSeq = 0, deletions = 0, deletionHead = 0] = numbers;
  const [createdMs = 0, unsent = 0, attempts = 0, stops = 0] = numbers.slice(FIELDS.indexOf("createdMs"));
  return {
    rewinds,
    incarnation,
    seq,
    trimmedSeq,
    deletions,
    deletionHead,
    createdMs,
    unsent,
    attempts,
    stops,
  };
}

function isPast(a: GroupBookmark, b: GroupBookmark): boolean {
  const field = ORDER.find((name) => a[name] !== b[name]);
  return field !== undefined && a[field] > b[field];
}

async function inBatches(
  bookmarks: Iterable<readonly [string, GroupBookmark]>,
  save: (room: string, bookmark: GroupBookmark) => Promise<unknown>,
): Promise<void> {
  for (const rest = [...bookmarks]; rest.length > 0; )
    await Promise.all(rest.splice(0, SAVES_AT_ONCE).map(([room, bookmark]) => save(room, bookmark)));
}
