import type { Post } from "../model/post.js";

/** One watcher's place. It holds no posts, so a stalled watcher costs nothing and delays no one. */
export interface Watcher {
  /** The last ordinal that it has been given. */
  position: number;
  /** It has caught up once, so falling behind counts as dropping. */
  live: boolean;
  droppedThrough: number;
  /** Ordinals past this may have been given to other posts since it saw them. */
  voidAfter: number | undefined;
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
    const watcher: Watcher = { position, live: false, droppedThrough: 0, voidAfter: undefined, wake() {} };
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
      if (watcher.live && missed > 0) {
        watcher.droppedThrough = leftBuffer;
        this.#onDropped(missed);
      }
      watcher.wake();
    }
  }

  /** For a session that was loaded afresh, and may differ from what it was after the ordinal `voidAfter`. */
  reset(voidAfter: number | undefined): void {
    this.#ring = [];
    if (voidAfter === undefined) return;
    for (const watcher of this.#watchers)
      watcher.voidAfter = Math.min(watcher.voidAfter ?? voidAfter, voidAfter);
  }
}
