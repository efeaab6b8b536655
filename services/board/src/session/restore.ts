import type { Board } from "../model/board.js";
import { decode, isDeletion, type StoredChange } from "../record/codec.js";
import { ordinalOf } from "../record/keys.js";
import type { Entry, Snapshot } from "../record/record.js";
import { Pace } from "./pace.js";

export interface Decoded {
  readonly readable: readonly { readonly change: StoredChange; readonly entry: Entry }[];
  /** How many entries could not be decoded. */
  readonly skipped: number;
  /** The newest ordinal among the entries. If a post cannot be decoded, its ordinal is taken from its key. */
  readonly head: number;
}

export async function decodeAll(entries: readonly Entry[], pace: Pace): Promise<Decoded> {
  const readable: Array<Decoded["readable"][number]> = [];
  let head = 0;
  for (const entry of entries) {
    if (pace.isDue) await pace.rest();
    const change = decode(entry);
    if (change) readable.push({ change, entry });
    head = Math.max(head, change?.head ?? ordinalOf(entry.key) ?? 0);
  }
  return { readable, skipped: entries.length - readable.length, head };
}

/**
 * Reads a whole record into an empty board, and returns how many entries it skipped. Each post is decoded
 * only when its turn comes and is followed by `onRestored`, so that none is in memory without being counted.
 */
export async function replay(
  board: Board,
  snapshot: Snapshot,
  onRestored: (change: StoredChange) => void,
): Promise<number> {
  const pace = new Pace();
  const standing = await decodeAll(snapshot.standing, pace);
  let { skipped } = standing;
  const restore = (change: StoredChange): void => {
    board.restore(change);
    onRestored(change);
  };
  // Deletions go first. If a key has both a deletion and a value, the value is the newer.
  for (const deletions of [true, false]) {
    for (const { change } of standing.readable) {
      if (pace.isDue) await pace.rest();
      if (isDeletion(change.effect) === deletions) restore(change);
    }
  }
  for await (const entries of snapshot.posts) {
    for (const entry of entries) {
      if (pace.isDue) await pace.rest();
      const change = decode(entry);
      if (change && change.head > board.posts.newest) restore(change);
      else skipped++;
      board.head = Math.max(board.head, ordinalOf(entry.key) ?? 0);
    }
  }
  for (const _ of board.posts.fillView()) if (pace.isDue) await pace.rest();
  return skipped;
}
