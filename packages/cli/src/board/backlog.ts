import type { BoardPost, Stats } from "@postroom/client";
import pLimit from "p-limit";
import { withNewestThreads } from "./newest-posts.js";
import type { Place } from "./session.js";
import type { WholeThread } from "./threads.js";

const MATCHES_MAX = 5000;
const CALLS_AT_ONCE = 16;

/** What a tail shows from before it began. */
export interface Past {
  /** In order of arrival. */
  readonly posts: readonly BoardPost[];
  /** Older posts that the board has, and that would be shown if there were room. */
  readonly hidden: number;
  readonly isNarrowed: boolean;
  readonly stats: Stats;
}

/** Gathers the posts that a watch brings before it has caught up. */
export class Backlog {
  readonly #place: Place;
  readonly #isNarrowed: boolean;
  readonly #posts: BoardPost[] = [];
  #dropped = 0;

  constructor(place: Place, isNarrowed: boolean) {
    this.#place = place;
    this.#isNarrowed = isNarrowed;
  }

  add(post: BoardPost): void {
    if (this.#posts.push(post) <= MATCHES_MAX || !this.#isNarrowed) return;
    this.#posts.shift();
    this.#dropped++;
  }

  async finish(): Promise<Past> {
    const { board, session, call } = this.#place;
    const stats = await board.getStats({ session }, call);
    const brought = this.#posts.splice(0);
    if (this.#isNarrowed) return { posts: brought, hidden: this.#dropped, isNarrowed: true, stats };
    const posts = await withNewestThreads(this.#place, brought, stats);
    const hidden = Math.max(stats.storedPosts, stats.posts + stats.evicted) - posts.length;
    return { posts, hidden, isNarrowed: false, stats };
  }
}

/** The true root of a thread, if the board can give it. */
export function rootOf({ board, session, call }: Place, key: string): Promise<BoardPost | undefined> {
  // A post is still worth showing if its thread has expired meanwhile, or the record cannot be read.
  return board.getThreadRoot({ session, key }, call).catch(() => undefined);
}

/** Gives each thread the root that a filter left out. */
export async function withRoots(place: Place, threads: readonly WholeThread[]): Promise<WholeThread[]> {
  return pLimit(CALLS_AT_ONCE).map(threads, async (thread) => {
    const root = thread.root ?? (await rootOf(place, thread.key));
    return root ? { ...thread, root, provisional: false } : thread;
  });
}
