import { invalidField } from "@postroom/shared/refusal";
import type { Bookmark } from "../../delivery/engine/bookmark.js";
import type { FeedTools } from "../feed-tools.js";
import { Bookmarks, unpack } from "../groups/bookmarks.js";
import type { Group } from "../groups/group-list.js";
import { raiseFloors } from "../leases/slot-record.js";
import type { Position } from "./position.js";
import { type FramePage, type WorkerRecord, WorkerRecords } from "./worker-records.js";

export interface Commit extends Position {
  /** If it is not 0, the last frame counts only through this seq. */
  readonly throughSeq: number;
}

type Stored = Promise<WorkerRecord | undefined>;

/** Commits positions from the stored frames, whichever replica sent them. */
export class Commits {
  /** By worker, its commits that wait for the one under way. Racing them is safe, but each would redo the others. */
  readonly #waiting = new Map<string, Array<{ commit: Commit; settle(stored: Stored): void }>>();

  /** Gives the worker's record after the commit, or undefined if its frames are not stored, or no longer. */
  store(tools: FeedTools, group: Group, commit: Commit): Stored {
    const key = group.id + commit.worker;
    const waiting = this.#waiting.get(key) ?? [];
    const stored: Stored = new Promise((settle) => waiting.push({ commit, settle }));
    if (!this.#waiting.has(key)) {
      this.#waiting.set(key, waiting);
      void this.#storeAll(tools, group, key);
    }
    return stored;
  }

  /** The furthest commit goes first, and answers for those that it covers. */
  async #storeAll(tools: FeedTools, group: Group, key: string): Promise<void> {
    const waiting = this.#waiting.get(key) ?? [];
    while (waiting.length > 0) {
      let stored: Stored = Promise.resolve(undefined);
      let committed = -1;
      for (const { commit, settle } of waiting.splice(0).sort((a, b) => b.commit.frame - a.commit.frame)) {
        if (commit.frame > committed) stored = storeCommit(tools, group, commit);
        settle(stored);
        committed = (await stored.catch(() => undefined))?.committed ?? -1;
      }
    }
    this.#waiting.delete(key);
  }
}

async function storeCommit(tools: FeedTools, group: Group, commit: Commit): Stored {
  const records = new WorkerRecords(tools, group.id, commit.worker);
  // In this order, since pages go only once the record says that they are committed.
  const pages = await records.pagesThrough(commit.frame);
  const before = await records.read();
  if (!before || records.hasExpired(before)) return undefined;
  const folded = fold(pages, before.committed, commit);
  if (!folded) return undefined;

  await new Bookmarks(tools, group.id).save(folded.bookmarks);
  const committed = Math.max(folded.committed, before.committed);
  const after = await records.update(
    (record) =>
      record && { ...record, committed: Math.max(record.committed, committed), commits: record.commits + 1 },
  );
  // A later commit or a sweep removes what this fails to.
  if (after) records.removePages(pages.filter(({ last }) => last <= committed)).catch(() => {});
  const floor = after?.ended?.floor;
  if (floor && floor.frame <= committed) await raiseFloors(tools, group.id, floor);
  if (!(await tools.groups.has(group))) await tools.groups.clear(group.id);
  return after;
}

/** The bookmarks that a commit comes to, and its last whole frame. Undefined if the pages lack a frame. */
function fold(
  pages: readonly FramePage[],
  committed: number,
  { frame, throughSeq }: Commit,
): { bookmarks: Map<string, Bookmark>; committed: number } | undefined {
  const bookmarks = new Map<string, Bookmark>();
  if (frame <= committed) return { bookmarks, committed };
  const owed = pages.flatMap(({ last, frames }) =>
    frames.filter((_, index) => {
      const number = last - frames.length + 1 + index;
      return number > committed && number <= frame;
    }),
  );
  const lastFrame = owed.at(-1);
  if (!lastFrame || owed.length < frame - committed) return undefined;
  for (const [room, , ...numbers] of owed) bookmarks.set(room, unpack(numbers));

  const [room, messageCount, ...numbers] = lastFrame;
  const bookmark = unpack(numbers);
  if (throughSeq > 0 && (throughSeq > bookmark.seq || throughSeq <= bookmark.seq - messageCount))
    throw invalidField("through_seq", "must be 0, or the seq of a message in the position's frame");
  if (throughSeq === 0 || throughSeq === bookmark.seq) return { bookmarks, committed: frame };
  return { bookmarks: bookmarks.set(room, { ...bookmark, seq: throughSeq }), committed: frame - 1 };
}
