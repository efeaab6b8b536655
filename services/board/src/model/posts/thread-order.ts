import type { Outline } from "./outline.js";

export interface Thread {
  /** Empty for a standalone post. */
  readonly key: string;
  /** The ordinal of its root, or while it has none, of its first reply. */
  position: number;
  root: Outline | undefined;
  readonly replies: Outline[];
}

interface Link {
  readonly thread: Thread;
  older: Link | undefined;
  newer: Link | undefined;
}

/** Threads by position. Adding, removing and finding the oldest each take constant time. */
export class ThreadOrder {
  readonly #links = new Map<number, Link>();
  #oldest: Link | undefined;
  #newest: Link | undefined;

  get size(): number {
    return this.#links.size;
  }

  get oldest(): Thread | undefined {
    return this.#oldest?.thread;
  }

  /** The thread's position must be past every other's. */
  append(thread: Thread): void {
    const link: Link = { thread, older: this.#newest, newer: undefined };
    if (this.#newest) this.#newest.newer = link;
    else this.#oldest = link;
    this.#newest = link;
    this.#links.set(thread.position, link);
  }

  remove(thread: Thread): void {
    const link = this.#links.get(thread.position);
    if (!link) return;
    this.#links.delete(thread.position);
    if (link.older) link.older.newer = link.newer;
    else this.#oldest = link.newer;
    if (link.newer) link.newer.older = link.older;
    else this.#newest = link.older;
  }

  /** Starts at the position `from`, or if no thread stands there any more, at the next that follows it. */
  *walk(newestFirst: boolean, from?: number): Generator<Thread> {
    const end = newestFirst ? this.#newest : this.#oldest;
    let link = from === undefined ? end : (this.#links.get(from) ?? end);
    for (; link; link = newestFirst ? link.older : link.newer) {
      const { position } = link.thread;
      if (from === undefined || (newestFirst ? position <= from : position >= from)) yield link.thread;
    }
  }
}

export function outlinesOf({ root, replies }: Thread): readonly Outline[] {
  return root ? [root, ...replies] : replies;
}
