import type { BoardConf } from "../conf.js";
import { Board } from "../model/board.js";
import { decode, isDeletion, type StoredChange } from "../record/codec.js";
import { isIndexEntry, ordinalOf } from "../record/keys.js";
import type { Entry } from "../record/record.js";
import { Pace } from "./pace.js";
import type { WholeSnapshot } from "./sequels.js";
import { unpackIndex } from "./stored-index.js";

export interface Decoded {
  readonly readable: readonly { readonly change: StoredChange; readonly entry: Entry }[];
  /** The keys of the entries that could not be decoded. */
  readonly damaged: readonly string[];
  /** The newest ordinal among the entries. If a post cannot be decoded, its ordinal is taken from its key. */
  readonly head: number;
}

/** It passes over the entries of the stored index. */
export async function decodeAll(entries: readonly Entry[], pace: Pace): Promise<Decoded> {
  const readable: Array<Decoded["readable"][number]> = [];
  const damaged: string[] = [];
  let head = 0;
  for (const entry of entries) {
    if (isIndexEntry(entry)) continue;
    if (pace.isDue) await pace.rest();
    const change = decode(entry);
    if (change) readable.push({ change, entry });
    else damaged.push(entry.key);
    head = Math.max(head, change?.head ?? ordinalOf(entry.key) ?? 0);
  }
  return { readable, damaged, head };
}

export interface Replay {
  /** Whether the stored index may stand in for the posts that it covers, the recent ones aside. */
  readonly usesIndex: boolean;
  /** Even so, `onRestored` is given every post past this ordinal. */
  readonly reportsAfter: number;
  onRestored(board: Board, change: StoredChange): void;
}

export interface Replayed {
  readonly board: Board;
  /** The keys of the entries that were skipped. */
  readonly damaged: Set<string>;
  /** The ordinal up to which the stored index was used, or 0. */
  readonly indexed: number;
}

/**
 * Reads a whole record into a new board. Each post is decoded only when its turn comes and is followed by
 * `onRestored`, so that none is in memory without being counted. If the stored index turns out to disagree
 * with the posts, it starts again without it.
 */
export async function replay(conf: BoardConf, snapshot: WholeSnapshot, how: Replay): Promise<Replayed> {
  const { usesIndex, reportsAfter, onRestored } = how;
  const withoutIndex = (): Promise<Replayed> => replay(conf, snapshot, { ...how, usesIndex: false });
  const board = new Board(conf);
  board.intake = snapshot.deletion?.intake;
  const pace = new Pace();
  const { posts } = board;
  const standing = await decodeAll(snapshot.standing, pace);
  // Deletions go first. If a key has both a deletion and a value, the value is the newer.
  for (const deletions of [true, false]) {
    for (const { change } of standing.readable) {
      if (pace.isDue) await pace.rest();
      if (isDeletion(change.effect) !== deletions) continue;
      board.restore(change);
      onRestored(board, change);
    }
  }
  const stored = usesIndex ? snapshot.standing.filter(isIndexEntry) : [];
  const summary = await unpackIndex(board, stored, snapshot.floor, pace);
  if (summary) board.resume(summary.board);
  const indexed = summary?.board.head ?? 0;
  const damagedBefore = summary?.damaged.filter((key) => (ordinalOf(key) ?? -1) >= snapshot.floor) ?? [];
  const damaged = new Set([...standing.damaged, ...damagedBefore]);
  const { aged } = posts;
  for await (const entries of snapshot.postsAfter(Math.min(aged, reportsAfter))) {
    for (const entry of entries) {
      if (pace.isDue) await pace.rest();
      const change = decode(entry);
      board.head = Math.max(board.head, ordinalOf(entry.key) ?? 0);
      if (!change || change.head <= posts.newest) {
        damaged.add(entry.key);
        continue;
      }
      if (change.head > indexed) {
        board.restore(change);
      } else if (change.effect.type === "post") {
        if (!posts.index.get(change.head)) return withoutIndex();
        if (change.head > aged) posts.addToIndex(change.effect.post);
      }
      onRestored(board, change);
    }
  }
  if (summary && listsAny(board, damaged)) return withoutIndex();
  for (const _ of posts.fillView()) if (pace.isDue) await pace.rest();
  return { board, damaged, indexed };
}

/** Whether the board takes any of these entries for a post that it can read from the record. */
export function listsAny({ posts: { index } }: Board, keys: Iterable<string>): boolean {
  return [...keys].some((key) => {
    const outline = index.get(ordinalOf(key) ?? 0);
    return outline !== undefined && outline.ordinal >= index.floor && !outline.omitted;
  });
}
