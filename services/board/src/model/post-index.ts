import { outlineBytes, postBytes } from "./heap-bytes.js";
import { Inboxes } from "./inboxes.js";
import { IndexedThread, Outline } from "./outline.js";
import type { Post } from "./post.js";

/**
 * The outlines of a session's posts, by ordinal, thread, key and recipient. It has every post from `floor` on. Of the
 * older ones it keeps those in the view, and the root of each thread that still has replies.
 */
export class PostIndex {
  readonly #byOrdinal = new Map<number, Outline>();
  readonly #threads = new Map<string, IndexedThread>();
  /** A retry key and an idempotency key are digests of different things, so they share one map. */
  readonly #byKey = new Map<string, Outline>();
  /** The outlines that hold their posts, oldest first. */
  readonly #held = new Set<Outline>();
  /** No outline is older than this. */
  firstOrdinal = Number.POSITIVE_INFINITY;
  /** The record has no post before this ordinal. */
  floor = 0;
  /** Posts from `floor` on, the omitted ones aside. */
  recorded = 0;
  /** The heap that the outlines take, and that the posts which they hold take. */
  outlineBytes = 0;
  heldBytes = 0;
  #lastOrdinal = 0;
  readonly #followersMax: number;
  readonly inboxes = new Inboxes();

  constructor(followersMax: number) {
    this.#followersMax = followersMax;
  }

  get(ordinal: number): Outline | undefined {
    return this.#byOrdinal.get(ordinal);
  }

  thread(key: string): IndexedThread | undefined {
    return this.#threads.get(key);
  }

  /** The newest post that has this retry key or idempotency key. */
  withKey(key: string | undefined): Outline | undefined {
    return key === undefined ? undefined : this.#byKey.get(key);
  }

  /** Every outline, in order of arrival. */
  outlines(): Iterable<Outline> {
    return this.#byOrdinal.values();
  }

  /** Whether the post is in memory or in the record. */
  isReadable({ post, ordinal, omitted }: Outline): boolean {
    return post !== undefined || (ordinal >= this.floor && !omitted);
  }

  /** Posts must come in order of ordinal. */
  add(post: Post, omitted: boolean): Outline {
    const outline = new Outline(post, this.#threadFor(post.threadId));
    const { thread } = outline;
    outline.omitted = omitted;
    thread?.append(outline);
    if (thread && post.root && !thread.root) thread.setRoot(outline, post.paneId);
    const repliedIn = thread?.root === outline ? undefined : thread;
    if (!omitted) this.inboxes.add(post, repliedIn);
    if (repliedIn) {
      const before = repliedIn.bytes;
      repliedIn.follow(post.paneId, this.#followersMax);
      this.outlineBytes += repliedIn.bytes - before;
    }
    this.#byOrdinal.set(post.ordinal, outline);
    for (const key of [post.retryKey, post.idempotencyKey]) if (key) this.#byKey.set(key, outline);
    this.#held.add(outline);
    this.firstOrdinal = Math.min(this.firstOrdinal, post.ordinal);
    this.#lastOrdinal = post.ordinal;
    if (post.ordinal >= this.floor && !omitted) this.recorded++;
    this.outlineBytes += outlineBytes(outline);
    this.heldBytes += postBytes(post);
    return outline;
  }

  /** Notes that the record has dropped the posts before `floor`. */
  raiseFloor(floor: number): void {
    const end = Math.min(floor, this.#lastOrdinal + 1);
    const start = Math.max(this.floor, this.firstOrdinal);
    this.floor = Math.max(this.floor, floor);
    this.inboxes.raiseFloor(this.floor);
    for (let ordinal = start; ordinal < end; ordinal++) {
      const outline = this.get(ordinal);
      if (!outline) continue;
      if (!outline.omitted) this.recorded--;
      this.#forgetIfUnused(outline, ordinal + 1);
    }
  }

  /** Lets go of a post that is neither recent nor in the view. */
  release(outline: Outline): void {
    if (outline.ordinal >= this.floor) this.#letGo(outline);
    else this.#forgetIfUnused(outline, this.floor);
  }

  /** Lets go of the oldest posts up to the ordinal `through`, until `bytes` are freed or none is left. */
  shed(bytes: number, through: number): void {
    const target = this.heldBytes - bytes;
    for (const outline of this.#held) {
      if (this.heldBytes <= target || outline.ordinal > through) return;
      this.#letGo(outline);
    }
  }

  #threadFor(key: string): IndexedThread | undefined {
    if (key === "" || this.#threads.has(key)) return this.#threads.get(key);
    const thread = new IndexedThread(key);
    this.#threads.set(key, thread);
    this.outlineBytes += thread.bytes;
    return thread;
  }

  #letGo(outline: Outline): void {
    if (!outline.post) return;
    this.heldBytes -= postBytes(outline.post);
    this.#held.delete(outline);
    outline.post = undefined;
  }

  #forgetIfUnused(outline: Outline, floor: number): void {
    const { thread, ordinal } = outline;
    const hasReplies = thread?.root === outline && thread.size > 1;
    if (ordinal >= floor || outline.standing === "in-view" || hasReplies) return;
    if (!this.#byOrdinal.delete(ordinal)) return;
    this.#letGo(outline);
    this.outlineBytes -= outlineBytes(outline);
    for (const key of [outline.retryKey, outline.idempotencyKey]) {
      if (key && this.#byKey.get(key) === outline) this.#byKey.delete(key);
    }
    if (!thread) return;
    thread.remove(outline);
    if (thread.size === 0) {
      this.#threads.delete(thread.key);
      this.outlineBytes -= thread.bytes;
    } else if (thread.root) {
      this.#forgetIfUnused(thread.root, floor);
    }
  }
}
