import type { BoardConf } from "../../conf.js";
import { type Draft, KNOWN_VERSION, mintedItsThread } from "../post.js";
import type { Outline } from "./outline.js";
import { outlinesOf, type Thread, ThreadOrder } from "./thread-order.js";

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
  readonly #limits: BoardConf;
  readonly #onEvicted: (outline: Outline) => void;
  readonly #order = new ThreadOrder();
  /** Standalone posts are not here, which is why nothing can reply to one. */
  readonly #byKey = new Map<string, Thread>();
  readonly #versions = new Map<number, number>();
  readonly #counts = { provisional: 0, posts: 0, evicted: 0, unknownVersion: 0 };
  #ordinals: Float64Array | undefined;

  constructor(limits: BoardConf, onEvicted: (outline: Outline) => void) {
    this.#limits = limits;
    this.#onEvicted = onEvicted;
  }

  get counts(): ViewCounts {
    return { ...this.#counts, threads: this.#order.size, versions: this.#versions };
  }

  get size(): number {
    return this.#counts.posts;
  }

  get oldest(): Thread | undefined {
    return this.#order.oldest;
  }

  wouldBeRoot(draft: Draft): boolean {
    return this.#takesAsRoot(draft.threadId, mintedItsThread(draft));
  }

  threads(newestFirst = false, fromPosition?: number): Iterable<Thread> {
    return this.#order.walk(newestFirst, fromPosition);
  }

  /** The ordinals of its posts, in order. Callers share the array until the view changes. */
  ordinals(): Readonly<Float64Array> {
    this.#ordinals ??= new Float64Array(
      [...this.threads()].flatMap(outlinesOf).map(({ ordinal }) => ordinal),
    ).sort();
    return this.#ordinals;
  }

  /** Posts must come in order of ordinal. */
  add(outline: Outline): void {
    const isRoot = this.#takesAsRoot(outline.threadKey, outline.minted);
    const thread = this.#byKey.get(outline.threadKey) ?? this.#open(outline);
    if (isRoot) this.#setRoot(thread, outline);
    else thread.replies.push(outline);
    outline.standing = "in-view";
    this.#countVersion(outline.v);
    this.#counts.posts++;
    this.#ordinals = undefined;
    while (this.size > this.#limits.max_posts && this.oldest) {
      this.evict(this.oldest, this.oldest === thread ? "swept" : "out");
    }
  }

  evict(thread: Thread, standing: "out" | "swept" = "out"): void {
    this.#order.remove(thread);
    this.#byKey.delete(thread.key);
    this.#ordinals = undefined;
    if (!thread.root) this.#counts.provisional--;
    for (const outline of outlinesOf(thread)) {
      outline.standing = standing;
      this.#counts.posts--;
      this.#counts.evicted++;
      this.#onEvicted(outline);
    }
  }

  #takesAsRoot(key: string, minted: boolean): boolean {
    return key === "" || (minted && !this.#byKey.get(key)?.root);
  }

  #open({ threadKey: key, ordinal }: Outline): Thread {
    const thread: Thread = { key, position: ordinal, root: undefined, replies: [] };
    if (key !== "") this.#byKey.set(key, thread);
    this.#order.append(thread);
    this.#counts.provisional++;
    return thread;
  }

  #setRoot(thread: Thread, root: Outline): void {
    thread.root = root;
    this.#counts.provisional--;
    if (thread.position === root.ordinal) return;
    this.#order.remove(thread);
    thread.position = root.ordinal;
    this.#order.append(thread);
  }

  #countVersion(v: number): void {
    if (v !== KNOWN_VERSION) this.#counts.unknownVersion++;
    const count = this.#versions.get(v) ?? 0;
    const hasRoom = v === KNOWN_VERSION || this.#versions.size < this.#limits.versions_max;
    if (count > 0 || hasRoom) this.#versions.set(v, count + 1);
  }
}
