import { type Draft, KNOWN_VERSION, mintedItsThread, type Post } from "./post.js";
import { postsOf, type Thread, ThreadOrder } from "./thread-order.js";

export interface ViewLimits {
  readonly max_posts: number;
  readonly versions_max: number;
}

export interface ViewCounts {
  readonly threads: number;
  readonly provisional: number;
  readonly posts: number;
  readonly evicted: number;
  readonly unknownVersion: number;
  readonly versions: ReadonlyMap<number, number>;
}

/** The newest posts of a session, in threads. A post costs the same to add however many are held. */
export class View {
  readonly #limits: ViewLimits;
  readonly #order = new ThreadOrder();
  /** Standalone posts are not here, which is why nothing can reply to one. */
  readonly #byKey = new Map<string, Thread>();
  readonly #byRetryKey = new Map<string, Post>();
  readonly #versions = new Map<number, number>();
  readonly #counts = { provisional: 0, posts: 0, evicted: 0, unknownVersion: 0 };

  constructor(limits: ViewLimits) {
    this.#limits = limits;
  }

  get counts(): ViewCounts {
    return { ...this.#counts, threads: this.#order.size, versions: this.#versions };
  }

  /** The held post that `draft` is a retry of. */
  originalOf({ retryKey }: Draft): Post | undefined {
    return retryKey === undefined ? undefined : this.#byRetryKey.get(retryKey);
  }

  wouldBeRoot(draft: Draft): boolean {
    return draft.threadId === "" || (mintedItsThread(draft) && !this.#byKey.get(draft.threadId)?.root);
  }

  thread(key: string): Thread | undefined {
    return this.#byKey.get(key);
  }

  threads(newestFirst = false, fromPosition?: number): Iterable<Thread> {
    return this.#order.walk(newestFirst, fromPosition);
  }

  /** Every held post, in order of arrival. */
  posts(): Post[] {
    return [...this.threads()].flatMap(postsOf).sort((a, b) => a.ordinal - b.ordinal);
  }

  /** Posts must come in order of ordinal. */
  add(post: Post): void {
    const isRoot = this.wouldBeRoot(post);
    const thread = this.#byKey.get(post.threadId) ?? this.#open(post);
    if (isRoot) this.#setRoot(thread, post);
    else thread.replies.push(post);
    if (post.retryKey !== undefined) this.#byRetryKey.set(post.retryKey, post);
    this.#countVersion(post.v);
    this.#counts.posts++;
    while (this.#counts.posts > this.#limits.max_posts && this.#order.oldest) this.#evict(this.#order.oldest);
  }

  #open({ threadId: key, ordinal }: Post): Thread {
    const thread: Thread = { key, position: ordinal, root: undefined, replies: [] };
    if (key !== "") this.#byKey.set(key, thread);
    this.#order.append(thread);
    this.#counts.provisional++;
    return thread;
  }

  #setRoot(thread: Thread, root: Post): void {
    thread.root = root;
    this.#counts.provisional--;
    if (thread.position === root.ordinal) return;
    this.#order.remove(thread);
    thread.position = root.ordinal;
    this.#order.append(thread);
  }

  #evict(thread: Thread): void {
    this.#order.remove(thread);
    this.#byKey.delete(thread.key);
    if (!thread.root) this.#counts.provisional--;
    for (const post of postsOf(thread)) {
      if (post.retryKey !== undefined && this.originalOf(post) === post)
        this.#byRetryKey.delete(post.retryKey);
      this.#counts.posts--;
      this.#counts.evicted++;
    }
  }

  #countVersion(v: number): void {
    if (v !== KNOWN_VERSION) this.#counts.unknownVersion++;
    const count = this.#versions.get(v) ?? 0;
    const hasRoom = v === KNOWN_VERSION || this.#versions.size < this.#limits.versions_max;
    if (count > 0 || hasRoom) this.#versions.set(v, count + 1);
  }
}
