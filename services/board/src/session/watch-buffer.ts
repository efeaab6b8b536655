import type { Command } from "../model/plan.js";
import type { Post } from "../model/post.js";
import { PaneWaits } from "./pane-waits.js";
import type { Write } from "./write.js";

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

/** The watchers of a session, and the newest of its posts in memory, which they all share. */
export class WatchBuffer {
  readonly #capacity: number;
  readonly #heldPost: (ordinal: number) => Post | undefined;
  readonly #onDropped: (count: number) => void;
  readonly #watchers = new Set<Watcher>();
  /** By their provisional ordinals, the commands of posts that watchers may have been sent and the board has lost. */
  readonly #displaced = new Map<number, Command>();
  readonly paneWaits = new PaneWaits();

  constructor(
    capacity: number,
    heldPost: (ordinal: number) => Post | undefined,
    onDropped: (count: number) => void,
  ) {
    this.#heldPost = heldPost;
    this.#capacity = capacity;
    this.#onDropped = onDropped;
  }

  get watcherCount(): number {
    return this.#watchers.size;
  }

  /** Some call waits to hear of the session's changes. */
  get isFollowed(): boolean {
    return this.#watchers.size > 0 || !this.paneWaits.isEmpty;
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

  /** The unbroken run of posts that follows an ordinal. It is empty if the next is not in memory. */
  after(ordinal: number): Post[] {
    const run: Post[] = [];
    while (run.length < this.#capacity) {
      const post = this.#heldPost(ordinal + run.length + 1);
      if (!post) break;
      run.push(post);
    }
    return run;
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

  /** Notes writes that a rebuilding has dropped. Their posts get the same ordinals again, unless others come first. */
  noteDisplaced(writes: readonly Write[]): void {
    for (const { command, change } of writes)
      if (change.effect.type === "post") this.#displaced.set(change.head, command);
  }

  /** Notes that a change has brought the session to `head`. A rival's change has no command. */
  noteShown(head: number, command: Command | undefined): void {
    const displaced = this.#displaced.get(head);
    if (displaced && displaced !== command) this.invalidateAfter(head - 1);
    this.#displaced.delete(head);
  }

  /** Tells the watchers that ordinals past this may now belong to other posts. */
  invalidateAfter(validThrough: number): void {
    this.#displaced.clear();
    for (const watcher of this.#watchers)
      watcher.validThrough = Math.min(watcher.validThrough ?? validThrough, validThrough);
  }
}
