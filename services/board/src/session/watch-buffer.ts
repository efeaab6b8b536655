import type { Post } from "../model/post.js";

/** How far one Watch call has come. It holds no posts, so a stalled call costs nothing and delays no one. */
export interface Watcher {
  /** The last ordinal that it has been given. */
  position: number;
  /** It is live once it has been sent caught_up. Only from then on do the posts it misses count as dropped. */
  phase: "catching-up" | "live";
  /** The last ordinal that has been counted as dropped, so that none is counted twice. */
  droppedThrough: number;
  /** Set when the board is rebuilt. Ordinals past this may now belong to other posts than those it was sent. */
  validThrough: number | undefined;
  wake(): void;
}

/** The newest posts of a session, kept for all its watchers at once. */
export class WatchBuffer {
  readonly #capacity: number;
  readonly #onDropped: (count: number) => void;
  readonly #watchers = new Set<Watcher>();
  #ring: Post[] = [];

  constructor(capacity: number, onDropped: (count: number) => void) {
    this.#capacity = capacity;
    this.#onDropped = onDropped;
  }

  get watched(): boolean {
    return this.#watchers.size > 0;
  }

  join(position: number): Watcher {
    const watcher: Watcher = {
      position,
      phase: "catching-up",
      droppedThrough: 0,
      validThrough: undefined,
      wake() {},
    };
    this.#watchers.add(watcher);
    return watcher;
  }

  leave(watcher: Watcher): void {
    this.#watchers.delete(watcher);
  }

  /** The unbroken run of posts that follows an ordinal. It is empty if the next has left the buffer. */
  after(ordinal: number): Post[] {
    const run: Post[] = [];
    for (let next = ordinal + 1; ; next++) {
      const post = this.#ring[next % this.#capacity];
      if (post?.ordinal !== next) return run;
      run.push(post);
    }
  }

  push(post: Post): void {
    this.#ring[post.ordinal % this.#capacity] = post;
  }

  /** Tells the watchers that the session has changed, and now ends at `head`. */
  announce(head: number): void {
    const leftBuffer = head - this.#capacity;
    for (const watcher of this.#watchers) {
      const missed = leftBuffer - Math.max(watcher.position, watcher.droppedThrough);
      if (watcher.phase === "live" && missed > 0) {
        watcher.droppedThrough = leftBuffer;
        this.#onDropped(missed);
      }
      watcher.wake();
    }
  }

  /** Empties the buffer when the board is rebuilt. `validThrough` is given if later ordinals may have changed. */
  reset(validThrough: number | undefined): void {
    this.#ring = [];
    if (validThrough === undefined) return;
    for (const watcher of this.#watchers)
      watcher.validThrough = Math.min(watcher.validThrough ?? validThrough, validThrough);
  }
}
