import type { Problem } from "@postroom/web/protocol/common";
import type { Post, PostFilter } from "@postroom/web/protocol/posts";
import { batch, computed, signal } from "@preact/signals";
import { call, problemOf } from "../state/api.js";
import type { Board } from "../state/board.js";
import { type Entry, matcherOf, newestWithin, postsAfter, singlesOf, threadsOf } from "../state/posts.js";
import { Roots } from "./roots.js";

/** Entries that one step back adds, and the most on the page. Further back, the newest make way. */
const STEP = 40;
export const ENTRIES_MAX = 200;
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
  readonly #matches: (post: Post) => boolean;
  readonly #firstSize: number;
  #reads = new AbortController();

  constructor(board: Board, filter: PostFilter, firstSize = STEP) {
    const matches = matcherOf(filter);
    const verdicts = new WeakMap<Post, boolean>();
    // Posts wait through many frames, and folding their text each time would be slow.
    this.#matches = (post) => verdicts.get(post) ?? verdicts.set(post, matches(post)).get(post) === true;
    this.#board = board;
    this.#filter = filter;
    this.#firstSize = firstSize;
    this.threaded = !Object.values(filter).some(Boolean);
    this.roots = new Roots(board.session);
    this.reset();
  }

  get head(): number {
    return this.#taken.value.head;
  }

  /** More posts have come than the board's copy keeps, so `waiting` is only the newest of them. */
  get overtaken(): boolean {
    return this.#board.older.value === "some" && (this.#board.posts.value[0]?.ordinal ?? 0) > this.head + 1;
  }

  /** Posts of a thread may lie before those at hand, if its root does. */
  lacksReplies({ threadId, root }: Entry): boolean {
    return this.threaded && threadId !== "" && (root?.ordinal ?? 0) < this.#floor.value;
  }

  /** Even a post that arrived as a root may be a reply, if its thread began before the posts at hand. */
  findRoots(): void {
    if (!this.threaded || this.#floor.value === 0) return;
    void this.roots.find(this.entries.value.map(({ threadId }) => threadId).filter(Boolean));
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
    const board = this.#board;
    this.stopLoading();
    batch(() => {
      if (this.#taken.value.start !== board.starts.value) this.roots.clear();
      this.#posts.value = board.posts.value.filter(this.#matches);
      this.#floor.value = board.older.value === "some" ? (board.posts.value[0]?.ordinal ?? 0) : 0;
      this.#taken.value = { head: board.head, start: board.starts.value };
      this.#size.value = this.#firstSize;
      this.leftNewest.value = false;
    });
    void this.#fill(this.#firstSize);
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
    try {
      for (
        let reads = 0;
        reads < READS_MAX && this.#floor.value > 0 && this.#all.value.length < size;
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
