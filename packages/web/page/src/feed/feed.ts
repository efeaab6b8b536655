import type { Problem } from "@postroom/web/protocol/common";
import type { Post, PostFilter } from "@postroom/web/protocol/posts";
import { batch, computed, signal } from "@preact/signals";
import { call, problemOf } from "../state/api.js";
import type { Board } from "../state/board.js";
import { type Entry, newestWithin, postsAfter, singlesOf, threadsOf } from "../state/posts.js";
import type { Position } from "./bookmark.js";
import { type Matcher, matcherOf } from "./matching.js";
import { Roots } from "./roots.js";

/** Entries that one step back adds, and the most on the page. Further back, the newest make way. */
const STEP = 40;
const ENTRIES_MAX = 200;
/** Pages of the record that one step may read, since they can all belong to threads that are already shown. */
const READS_MAX = 5;

/**
 * What a list shows: threads if there is no filter, and otherwise the posts that match. It has its own copy of the
 * posts, and changes only when it is told to, so that nothing moves under a reader.
 */
export class Feed {
  readonly roots: Roots;
  readonly loading = signal(false);
  readonly problem = signal<Problem | undefined>(undefined);
  /** The reader has gone so far back that the newest entries are off the page. */
  readonly leftNewest = signal(false);
  /** False while the entries that a reader was among are being read again. */
  readonly ready = signal(true);
  /** Oldest first. */
  readonly #posts = signal<readonly Post[]>([]);
  /** The record may have more matches before this ordinal. 0 if it has none. */
  readonly #floor = signal(0);
  /** The newest ordinal that was taken from the board, and from which of its streams. */
  readonly #taken = signal({ head: 0, start: 0 });
  readonly #size = signal(0);

  readonly #all = computed(() =>
    this.threaded ? threadsOf(this.#posts.value, this.roots.known.value) : singlesOf(this.#posts.value),
  );
  readonly entries = computed<readonly Entry[]>(() => this.#all.value.slice(0, this.#size.value));
  readonly hasOlder = computed(() => this.#floor.value > 0 || this.#all.value.length > this.#size.value);
  /** The matching posts that `catchUp` would add. */
  readonly waiting = computed(() =>
    postsAfter(this.#board.posts.value, this.#taken.value.head).filter(this.#matches),
  );

  readonly threaded: boolean;
  readonly #board: Board;
  readonly #filter: PostFilter;
  readonly #matches: Matcher;
  #reads = new AbortController();

  constructor(board: Board, filter: PostFilter, held: Position["held"]) {
    this.#matches = matcherOf(filter);
    this.#board = board;
    this.#filter = filter;
    this.threaded = !Object.values(filter).some(Boolean);
    this.roots = new Roots(board.session);
    if (held && held.ordinal <= board.head) void this.#restore(held.ordinal, held.size);
    else this.reset();
  }

  /** What the constructor needs to give the same entries again. */
  get held(): Position["held"] {
    const entries = this.entries.value;
    const ordinal = this.leftNewest.value ? entries[0]?.latest.ordinal : undefined;
    return { ordinal: ordinal ?? this.head, size: Math.max(entries.length, STEP) };
  }

  get head(): number {
    return this.#taken.value.head;
  }

  /** More posts have come than the board's copy keeps, so `waiting` is only the newest of them. */
  get overtaken(): boolean {
    return !this.#board.holdsAfter(this.head);
  }

  /** Posts of a thread may lie before those at hand, if its root does. */
  lacksReplies({ threadId, root }: Entry): boolean {
    return this.threaded && threadId !== "" && (root?.ordinal ?? 0) < this.#floor.value;
  }

  /** Even a post that arrived as a root may be a reply, if its thread began before the posts at hand. */
  async findRoots(): Promise<void> {
    if (!this.threaded || this.#floor.value === 0) return;
    await this.roots.find(this.entries.value.map(({ threadId }) => threadId).filter(Boolean));
  }

  catchUp(): void {
    const board = this.#board;
    if (this.#taken.value.start !== board.starts.value || this.overtaken || this.leftNewest.value) {
      this.reset();
    } else if (board.head !== this.head) {
      batch(() => {
        if (this.waiting.value.length > 0) this.#append(this.waiting.value);
        this.#taken.value = { head: board.head, start: board.starts.value };
      });
    }
  }

  /** Shows the newest entries. */
  reset(): void {
    void this.#show(this.#board.head, STEP);
  }

  async showOlder(): Promise<void> {
    if (this.loading.value) return;
    const size = this.entries.value.length + STEP;
    if (!(await this.#fill(size))) return;
    batch(() => {
      this.#size.value = Math.min(size, ENTRIES_MAX);
      const surplus = this.#all.value.slice(
        0,
        Math.max(0, Math.min(size, this.#all.value.length) - ENTRIES_MAX),
      );
      const leaving = new Set(
        surplus.flatMap(({ root, replies }) => [root, ...replies].map((p) => p?.ordinal)),
      );
      const staying = this.#posts.value.filter(({ ordinal }) => !leaving.has(ordinal));
      const kept = staying.slice(0, 2 * this.#board.limits.postsMax + ENTRIES_MAX);
      if (kept.length === this.#posts.value.length) return;
      this.#posts.value = kept;
      this.leftNewest.value = true;
    });
  }

  stopLoading(): void {
    this.#reads.abort();
    this.loading.value = false;
  }

  async #restore(head: number, size: number): Promise<void> {
    this.ready.value = false;
    await this.#show(head, size);
    await this.findRoots();
    this.ready.value = true;
  }

  /** Shows the entries as they were when `head` was the newest post. */
  async #show(head: number, size: number): Promise<void> {
    const board = this.#board;
    const posts = board.posts.value;
    this.stopLoading();
    batch(() => {
      if (this.#taken.value.start !== board.starts.value) this.roots.clear();
      this.#posts.value = posts.filter((post) => post.ordinal <= head && this.#matches(post));
      this.#floor.value = board.holdsAfter(0) ? 0 : Math.min(posts[0]?.ordinal ?? 0, head + 1);
      this.#taken.value = { head, start: board.starts.value };
      this.#size.value = size;
      this.leftNewest.value = false;
    });
    await this.#fill(size);
  }

  #append(posts: readonly Post[]): void {
    const { postsMax, bytesMax } = this.#board.limits;
    const all = [...this.#posts.value, ...posts];
    const kept = newestWithin(all, Math.max(postsMax, ENTRIES_MAX), bytesMax);
    this.#posts.value = kept;
    if (kept === all) return;
    // A page that is on its way would no longer join up with what is kept.
    this.stopLoading();
    this.#floor.value = kept[0]?.ordinal ?? 0;
  }

  /** Reads the record until there are `size` entries. False if that failed or was called off. */
  async #fill(size: number): Promise<boolean> {
    this.#reads = new AbortController();
    const { signal } = this.#reads;
    this.problem.value = undefined;
    const readsMax = READS_MAX * Math.ceil((size - this.#all.value.length) / STEP);
    try {
      for (
        let reads = 0;
        reads < readsMax && this.#floor.value > 0 && this.#all.value.length < size;
        reads++
      ) {
        this.loading.value = true;
        const request = {
          session: this.#board.session,
          beforeOrdinal: this.#floor.value,
          filter: this.#filter,
        };
        const { items, more } = await call("posts", request, signal);
        signal.throwIfAborted();
        batch(() => {
          this.#posts.value = [...items.toReversed(), ...this.#posts.value];
          this.#floor.value = more ? (items.at(-1)?.ordinal ?? 0) : 0;
        });
      }
      return true;
    } catch (error) {
      if (!signal.aborted) this.problem.value = problemOf(error);
      return false;
    } finally {
      if (!signal.aborted) this.loading.value = false;
    }
  }
}
