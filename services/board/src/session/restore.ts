import { Board } from "../model/board.js";
import type { ViewLimits } from "../model/view.js";
import { decode, type StoredChange } from "../record/codec.js";
import { ordinalOf } from "../record/keys.js";
import type { Entry } from "../record/record.js";

export interface Decoded {
  readonly readable: readonly { readonly change: StoredChange; readonly entry: Entry }[];
  /** How many entries could not be decoded. */
  readonly skipped: number;
  /** The newest ordinal among the entries. If a post cannot be decoded, its ordinal is taken from its key. */
  readonly head: number;
}

export function decodeAll(entries: readonly Entry[]): Decoded {
  const readable: Array<Decoded["readable"][number]> = [];
  let head = 0;
  for (const entry of entries) {
    const change = decode(entry);
    if (change) readable.push({ change, entry });
    head = Math.max(head, change?.head ?? ordinalOf(entry.key) ?? 0);
  }
  return { readable, skipped: entries.length - readable.length, head };
}

/** Builds a board from its roster and its newest max_posts, which may come in any order. */
export function replay(limits: ViewLimits, changes: readonly StoredChange[], head: number): Board {
  const board = new Board(limits);
  board.head = head;
  const posts = changes.filter(({ effect }) => effect.type === "post").sort((a, b) => a.head - b.head);
  // Removals go first. If a pane has both a removal and a registration, the registration is the newer.
  for (const type of ["removal", "omission", "pane"]) {
    for (const change of changes) if (change.effect.type === type) board.apply(change);
  }
  for (const change of posts.slice(-limits.max_posts)) board.apply(change);
  return board;
}
