import { type Signal, signal } from "@preact/signals";
import { recall, remember } from "../state/stored.js";

const BOOKMARKS_MAX = 40;
const UNFOLDED_MAX = 100;

/** Where a reader is in a list. */
export interface Position {
  readonly scrollTop: number;
  /** Which posts the list holds: how many entries, from or up to which ordinal. Absent if it is free to move. */
  readonly held?: { readonly ordinal: number; readonly size: number } | undefined;
  /** The first entry on screen, and how far below the top it begins. It outranks `scrollTop`. */
  readonly anchor?: { readonly key: string; readonly top: number } | undefined;
}

interface Kept {
  readonly position?: Position;
  readonly paused?: boolean;
  readonly unfolded?: readonly string[];
}

/** What a reader has done to the list of one visit. It lasts through Back, Forward and a reload. */
export class Bookmark {
  readonly paused: Signal<boolean>;
  readonly #visit: string;
  #kept: Kept;

  constructor(visit: string) {
    this.#visit = visit;
    this.#kept = recallAll()[visit] ?? {};
    this.paused = signal(this.#kept.paused ?? false);
  }

  /** Undefined until the list has been on show. */
  get position(): Position | undefined {
    return this.#kept.position;
  }

  move(position: Position): void {
    if (JSON.stringify(position) !== JSON.stringify(this.#kept.position)) this.#keep({ position });
  }

  pause(paused: boolean): void {
    this.paused.value = paused;
    this.#keep({ paused });
  }

  isUnfolded(key: string): boolean {
    return this.#kept.unfolded?.includes(key) ?? false;
  }

  unfold(key: string, unfolded: boolean): void {
    const others = this.#kept.unfolded?.filter((other) => other !== key) ?? [];
    this.#keep({ unfolded: unfolded ? [...others, key].slice(-UNFOLDED_MAX) : others });
  }

  #keep(change: Kept): void {
    this.#kept = { ...this.#kept, ...change };
    const others = Object.entries(recallAll()).filter(([visit]) => visit !== this.#visit);
    const newest = [...others, [this.#visit, this.#kept]].slice(-BOOKMARKS_MAX);
    remember("sessionStorage", "bookmarks", Object.fromEntries(newest));
  }
}

function recallAll(): Readonly<Record<string, Kept>> {
  return recall("sessionStorage", "bookmarks", {});
}
