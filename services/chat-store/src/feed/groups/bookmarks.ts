import { type Bookmark, isAheadOf, startingAfter } from "../../delivery/engine/bookmark.js";
import type { RoomState } from "../../rules/room.js";
import type { FeedTools } from "../feed-tools.js";

/** As they are stored, and in the order in which they decide which of two bookmarks is further. */
const FIELDS = ["rewinds", "incarnation", "seq", "trimmedSeq", "deletions", "deletionHead"] as const;
const SAVES_AT_ONCE = 2048;

export const UNREAD: Bookmark = startingAfter(0, 0);
/** For a room that was destroyed in another store. It is before every incarnation of this store. */
export const DESTROYED_ELSEWHERE: Bookmark = startingAfter(1, -1);

/** A group's stored bookmarks, a record for each room. A bookmark only moves forward, so saves are safe to race. */
export class Bookmarks {
  readonly #tools: FeedTools;
  readonly #prefix: string;

  constructor(tools: FeedTools, groupId: string) {
    this.#tools = tools;
    this.#prefix = `group/${groupId}/room/`;
  }

  async get(room: string): Promise<Bookmark> {
    return unpack((await this.#tools.records.read<number[]>(this.#prefix + room)) ?? []);
  }

  async save(bookmarks: ReadonlyMap<string, Bookmark>): Promise<void> {
    const { records, timeline } = this.#tools;
    const saveOne = ([room, bookmark]: [string, Bookmark]): Promise<unknown> =>
      records.update<number[]>(this.#prefix + room, (stored) => {
        timeline.requireCurrent();
        return !stored || isPast(bookmark, unpack(stored)) ? pack(bookmark) : undefined;
      });
    for (const rest = [...bookmarks]; rest.length > 0; )
      await Promise.all(rest.splice(0, SAVES_AT_ONCE).map(saveOne));
  }

  async *pages(): AsyncGenerator<Array<[room: string, bookmark: Bookmark]>, void> {
    for await (const page of this.#tools.records.pages(this.#prefix))
      yield page.map(({ key, value }) => [key.slice(this.#prefix.length), unpack(value as number[])]);
  }
}

/** The bookmark that a group reads on from. If `state` ends before the given one, it must be a current state. */
export function fittedTo(state: RoomState, bookmark: Bookmark, groupCreatedMs: number): Bookmark {
  if (isAheadOf(bookmark, state)) return { ...DESTROYED_ELSEWHERE, rewinds: bookmark.rewinds + 1 };
  // A worker can have handled messages that it never committed, so only a group that is younger than a destroy is
  // sure to need no notice of it.
  const holdsNothing = bookmark.seq === 0 && state.destroyedMs < groupCreatedMs;
  return holdsNothing ? startingAfter(0, state.incarnation, bookmark.rewinds) : bookmark;
}

export function pack(bookmark: Bookmark): number[] {
  return FIELDS.map((name) => bookmark[name]);
}

export function unpack(numbers: readonly number[]): Bookmark {
  const [rewinds = 0, incarnation = 0, seq = 0, trimmedSeq = 0, deletions = 0, deletionHead = 0] = numbers;
  return { rewinds, incarnation, seq, trimmedSeq, deletions, deletionHead };
}

function isPast(a: Bookmark, b: Bookmark): boolean {
  const field = FIELDS.find((name) => a[name] !== b[name]);
  return field !== undefined && a[field] > b[field];
}
