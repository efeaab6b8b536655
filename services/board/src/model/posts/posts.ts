import type { BoardConf } from "../../conf.js";
import type { Draft, Post } from "../post.js";
import { VIEW_PLACE_BYTES } from "./heap-bytes.js";
import type { Outline } from "./outline.js";
import { PostIndex } from "./post-index.js";
import { RecentKeys } from "./recent-keys.js";
import { View } from "./view.js";

/**
 * With store|none there is no record, so a post that leaves memory is gone. Its idempotency key is remembered for this
 * many times as long.
 */
const KEY_LIVES = 5;

/** A session's posts: the index of them all, the view of the newest threads, and the rules that span both. */
export class Posts {
  readonly #limits: BoardConf;
  /** So many of the newest posts are recent. They are held in memory, beside those in the view, unless they are shed. */
  readonly #heldCount: number;
  /** Empty unless there is no record. */
  readonly #recentKeys: RecentKeys;
  readonly index: PostIndex;
  readonly view: View;
  /** The ordinal of the newest post, or 0. */
  newest = 0;

  constructor(limits: BoardConf) {
    this.#limits = limits;
    this.index = new PostIndex(limits.thread_followers_max);
    this.#heldCount = Math.max(limits.max_posts, limits.watch_buffer_events);
    this.#recentKeys = new RecentKeys(this.#heldCount * KEY_LIVES);
    this.view = new View(limits, (outline) => this.#releaseIfOld(outline));
  }

  /** The heap that is taken even when no post is held. */
  get outlineBytes(): number {
    const { outlineBytes, inboxes } = this.index;
    return outlineBytes + inboxes.bytes + this.view.size * VIEW_PLACE_BYTES + this.#recentKeys.bytes;
  }

  get bytes(): number {
    return this.outlineBytes + this.index.heldBytes;
  }

  /** The ordinal of the newest post that is no longer recent, or 0. */
  get aged(): number {
    return this.index.ordinalBefore(this.#heldCount);
  }

  /** Whether it is in the view or among the newest max_posts. */
  isShown({ standing, ordinal }: Outline): boolean {
    return standing === "in-view" || ordinal > this.newest - this.#limits.max_posts;
  }

  /**
   * The post that `draft` is a retry of. An idempotency key holds at least while its post is in the index.
   * Equal fields count while the post is in the view, and afterwards only if it left so soon that its
   * sender may still be retrying. Two posts with different keys are the same post only with `equalIsRetry`.
   */
  originalOf(draft: Draft, equalIsRetry = false): Pick<Post, "ordinal"> | undefined {
    const key = draft.idempotencyKey;
    const ordinal = key && (this.index.ordinalWithKey(key) ?? this.#recentKeys.ordinalOf(key));
    if (ordinal) return { ordinal };
    const equal = this.index.withRetryKey(draft.retryKey);
    if (!equal || (equal.idempotencyKey && draft.idempotencyKey && !equalIsRetry)) return undefined;
    const isFresh = this.newest - equal.ordinal < this.#limits.max_posts / 2;
    return equal.standing !== "out" || isFresh ? equal : undefined;
  }

  /** Posts must come in order of ordinal. */
  add(post: Post, omitted = false): void {
    this.view.add(this.addToIndex(post, omitted));
  }

  /** For reading a record, whose older posts never enter the view. `fillView` follows the last. */
  addToIndex(post: Post, omitted = false): Outline {
    const outline = this.index.add(post, omitted);
    this.newest = post.ordinal;
    if (this.#limits.store === "none") {
      if (post.idempotencyKey) this.#recentKeys.add(post.idempotencyKey, post.ordinal);
      this.index.raiseFloor(post.ordinal - this.#heldCount + 1);
    } else {
      this.#releaseIfOld(this.index.get(this.aged));
    }
    return outline;
  }

  /** Puts the newest max_posts in the view, which must be empty. It yields after each, for the caller to rest. */
  *fillView(): Generator<void> {
    for (const outline of [...this.index.outlines()].slice(-this.#limits.max_posts))
      yield this.view.add(outline);
  }

  /** Notes that the record has dropped the posts before `floor`. */
  raiseFloor(floor: number): void {
    this.index.raiseFloor(floor);
    this.#evictUnreadable();
  }

  /** Frees `bytes` if it can, from the oldest posts on, and leaves those past the ordinal `through`. */
  shed(bytes: number, through: number): void {
    if (this.#limits.store === "none") this.#forgetOldest(bytes);
    else this.index.shed(bytes, through);
    this.#evictUnreadable();
  }

  #forgetOldest(bytes: number): void {
    const { index, view } = this;
    const target = this.bytes - bytes;
    while (this.bytes > target && this.#recentKeys.bytes > 0) this.#recentKeys.forgetOlder();
    while (this.bytes > target && this.bytes > 0) {
      index.raiseFloor(Math.max(index.floor, index.firstOrdinal) + 1);
      while (view.oldest && view.oldest.position < index.floor) view.evict(view.oldest);
    }
  }

  #evictUnreadable(): void {
    for (let thread = this.view.oldest; thread; thread = this.view.oldest) {
      const ends = [thread.root, thread.replies.at(-1)];
      if (ends.some((outline) => outline && this.index.isReadable(outline))) return;
      this.view.evict(thread);
    }
  }

  #releaseIfOld(outline: Outline | undefined): void {
    if (!outline || outline.standing === "in-view") return;
    const isOld = outline.ordinal <= this.aged || outline.ordinal < this.index.floor;
    if (isOld) this.index.release(outline);
  }
}
