import { invalidField } from "@postroom/shared/refusal";
import { afterLanding } from "../../rpc/after-write.js";
import type { FeedTools } from "../feed-tools.js";
import { Bookmarks, unpack } from "../groups/bookmarks.js";
import type { GroupBookmark } from "../groups/fit.js";
import type { Group } from "../groups/group-list.js";
import { PassedOver } from "../groups/passed-over.js";
import { raiseFloors } from "../leases/slot-record.js";
import type { Position } from "./position.js";
import { type FramePage, framesBetween, type WorkerRecord, WorkerRecords } from "./worker-records.js";

export interface PositionCommit extends Position {
  /** If it is not 0, the last frame counts only through this seq. */
  readonly throughSeq: number;
  /** The last message or notice that it covers goes on the group's record as not handled. */
  readonly passOver: boolean;
}

type Stored = Promise<WorkerRecord | undefined>;

/** Commits positions from the stored frames, whichever replica sent them. */
export class PositionCommits {
  /** By worker, its commits that wait for the one under way. Racing them is safe, but each would redo the others. */
  readonly #waiting = new Map<string, Array<{ commit: PositionCommit; settle(stored: Stored): void }>>();

  /** Gives the worker's record after the commit, or undefined if its frames are not stored, or no longer. */
  store(tools: FeedTools, group: Group, commit: PositionCommit): Stored {
    const key = group.id + commit.worker;
    const waiting = this.#waiting.get(key) ?? [];
    const stored: Stored = new Promise((settle) => waiting.push({ commit, settle }));
    if (!this.#waiting.has(key)) {
      this.#waiting.set(key, waiting);
      void this.#storeAll(tools, group, key);
    }
    return stored;
  }

  /** Those that pass something over go first, in order. Then the furthest answers for those that it covers. */
  async #storeAll(tools: FeedTools, group: Group, key: string): Promise<void> {
    const waiting = this.#waiting.get(key) ?? [];
    while (waiting.length > 0) {
      let stored: Stored = Promise.resolve(undefined);
      let committed = -1;
      for (const { commit, settle } of waiting.splice(0).sort((a, b) => inTurn(a.commit, b.commit))) {
        if (commit.frame > committed) stored = storeCommit(tools, group, commit);
        settle(stored);
        committed = (await stored.catch(() => undefined))?.committed ?? -1;
      }
    }
    this.#waiting.delete(key);
  }
}

function inTurn(a: PositionCommit, b: PositionCommit): number {
  if (a.passOver !== b.passOver) return a.passOver ? -1 : 1;
  return a.passOver ? a.frame - b.frame : b.frame - a.frame;
}

async function storeCommit(tools: FeedTools, group: Group, commit: PositionCommit): Stored {
  const records = new WorkerRecords(tools, group.id, commit.worker);
  // In this order, since pages go only once the record says that they are committed.
  const pages = await records.pagesThrough(commit.frame);
  const before = await records.read();
  if (!before || records.hasExpired(before)) return undefined;
  const folded = fold(pages, before.committed, commit);
  if (!folded) return undefined;

  try {
    // It is on the record before the group has moved past it.
    if (commit.passOver && folded.last?.room) {
      const pass = { ...folded.last, passedMs: Date.now(), frame: `${commit.worker}/${commit.frame}` };
      await new PassedOver(tools, group.id).add({ latest: [pass], count: 1 });
    }
    await new Bookmarks(tools, group.id).commit(folded.bookmarks);
    const { committed } = folded;
    const after = await records.update(
      (record) =>
        record && {
          ...record,
          committed: Math.max(record.committed, committed),
          commits: record.commits + 1,
        },
    );
    // A later commit or a sweep removes what this fails to.
    if (after) records.removePages(pages.filter(({ last }) => last <= committed)).catch(() => {});
    const floor = after?.ended?.floor;
    if (floor && floor.frame <= committed) await raiseFloors(tools, group.id, floor);
    if (!(await tools.groups.has(group))) await tools.groups.clear(group.id);
    return after;
  } catch (error) {
    throw afterLanding(error);
  }
}

/** What a commit comes to. */
interface Folded {
  readonly bookmarks: Map<string, GroupBookmark>;
  /** The number of the last whole frame. */
  readonly committed: number;
  /** The last message that it covers, or a notice with the seq 0. Absent if all was committed before. */
  readonly last?: { readonly room: string; readonly seq: number };
}

/** Undefined if the pages lack a frame. */
function fold(
  pages: readonly FramePage[],
  committed: number,
  { frame, throughSeq }: PositionCommit,
): Folded | undefined {
  const bookmarks = new Map<string, GroupBookmark>();
  if (frame <= committed) return { bookmarks, committed };
  const owed = framesBetween(pages, committed, frame);
  const lastFrame = owed.at(-1);
  if (!lastFrame || owed.length < frame - committed) return undefined;
  for (const [room, , ...numbers] of owed) if (room) bookmarks.set(room, unpack(numbers));

  const [room, messageCount, ...numbers] = lastFrame;
  if (!room) return { bookmarks, committed: frame };
  const bookmark = unpack(numbers);
  if (throughSeq > 0 && (throughSeq > bookmark.seq || throughSeq <= bookmark.seq - messageCount))
    throw invalidField("through_seq", "must be 0, or the seq of a message in the position's frame");
  const seq = throughSeq || bookmark.seq;
  bookmarks.set(room, { ...bookmark, seq });
  const last = { room, seq: messageCount > 0 ? seq : 0 };
  return { bookmarks, committed: seq === bookmark.seq ? frame : frame - 1, last };
}
