import { Board } from "../model/board.js";
import type { ViewLimits } from "../model/view.js";
import { decode, type StoredChange } from "../record/codec.js";
import { ordinalOf } from "../record/keys.js";
import type { Entry } from "../record/record.js";

export interface Decoded {
  readonly sound: readonly { readonly change: StoredChange; readonly entry: Entry }[];
  readonly skipped: number;
  /** The newest ordinal that the entries tell of. A spoiled post's key still does. */
  readonly head: number;
}

export function decodeAll(entries: readonly Entry[]): Decoded {
  const sound: Array<Decoded["sound"][number]> = [];
  let head = 0;
  for (const entry of entries) {
    const change = decode(entry);
    if (change) sound.push({ change, entry });
    head = Math.max(head, change?.head ?? ordinalOf(entry.key) ?? 0);
  }
  return { sound, skipped: entries.length - sound.length, head };
}

/** Builds a board from its roster and its newest max_posts, which may come in any order. */
export function replay(limits: ViewLimits, changes: readonly StoredChange[], head: number): Board {
  const board = new Board(limits);
  board.head = head;
  const posts = changes.filter(({ effect }) => effect.type === "post").sort((a, b) => a.head - b.head);
  // A pane's entry is newer than any deletion of it that is still there.
  for (const type of ["removal", "omission", "pane"]) {
    for (const change of changes) if (change.effect.type === type) board.apply(change);
  }
  for (const change of posts.slice(-limits.max_posts)) board.apply(change);
  return board;
}
