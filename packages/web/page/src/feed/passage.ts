import type { Page, Problem } from "@postroom/web/protocol/common";
import type { Post, PostFilter } from "@postroom/web/protocol/posts";
import { batch, computed, signal } from "@preact/signals";
import { call, problemOf } from "../state/api.js";
import type { Board } from "../state/board.js";
import { postsAfter } from "../state/posts.js";
import { type Matcher, matcherOf } from "./matching.js";

/** Posts that one step adds, and the most on the page. Further on, those at the other end make way. */
const STEP = 100;
export const POSTS_MAX = 200;

type Load = (signal: AbortSignal) => Promise<void>;

/**
 * A stretch of the posts that match a filter, oldest first, with none left out between. It is read from the tab's copy
 * as far as that reaches, and otherwise from the record.
 */
export class Passage {
  readonly posts = signal<readonly Post[]>([]);
  readonly hasEarlier = signal(false);
  readonly loading = signal(false);
  readonly problem = signal<Problem | undefined>(undefined);
  /** It holds every match from its first post up to this ordinal. */
  readonly #through = signal(Number.MAX_SAFE_INTEGER);
  /** The later matches in the tab's copy. */
  readonly waiting = computed(() =>
    postsAfter(this.#board.posts.value, this.#through.value).filter(this.#matches),
  );
  readonly hasLater = computed(
    () => this.waiting.value.length > 0 || !this.#board.holdsAfter(this.#through.value),
  );

  readonly #board: Board;
  readonly #filter: PostFilter;
  readonly #matches: Matcher;
  #reads = new AbortController();
  #lastLoad: Load = async () => {};

  constructor(board: Board, filter: PostFilter) {
    this.#board = board;
    this.#filter = filter;
    this.#matches = matcherOf(filter);
  }

  /** Holds `size` posts from an ordinal on, and `lead` from before it. */
  open(ordinal: number, lead: number, size = STEP): Promise<void> {
    return this.#load(async (signal) => {
      const { items, through } = await this.#readAfter(ordinal - 1, size, signal);
      this.#hold(items, through);
      await this.#addEarlier(ordinal, lead, signal);
    });
  }

  showEarlier(): Promise<void> {
    return this.#load((signal) => this.#addEarlier(this.posts.value[0]?.ordinal ?? 1, STEP, signal));
  }

  showLater(): Promise<void> {
    return this.#load(async (signal) => {
      const { items, through } = await this.#readAfter(this.#through.value, STEP, signal);
      this.#hold([...this.posts.value, ...items], through);
    });
  }

  showNewest(): Promise<void> {
    return this.#load(async (signal) => {
      const { head } = this.#board;
      const { items, more } = await this.#readBefore(head + 1, STEP, signal);
      this.#hold(items, head);
      this.hasEarlier.value = more;
    });
  }

  /** Takes the posts that have come, if they follow on and there is room. Growing at its end moves nothing. */
  catchUp(): void {
    const [through, { head }] = [this.#through.value, this.#board];
    if (this.loading.value || head <= through || !this.#board.holdsAfter(through)) return;
    const waiting = this.waiting.value;
    if (waiting.length === 0) this.#through.value = head;
    else if (this.posts.value.length + waiting.length <= POSTS_MAX)
      this.#hold([...this.posts.value, ...waiting], head);
  }

  /** Repeats the last load. */
  retry(): Promise<void> {
    return this.#load(this.#lastLoad);
  }

  stopLoading(): void {
    this.#reads.abort();
  }

  #hold(posts: readonly Post[], through: number): void {
    batch(() => {
      this.posts.value = posts.slice(-POSTS_MAX);
      this.#through.value = through;
      if (posts.length > POSTS_MAX) this.hasEarlier.value = true;
    });
  }

  async #addEarlier(before: number, count: number, signal: AbortSignal): Promise<void> {
    const { items, more } = await this.#readBefore(before, count, signal);
    const all = [...items, ...this.posts.value];
    const firstLeftOut = all[POSTS_MAX];
    this.hasEarlier.value = more;
    this.#hold(all.slice(0, POSTS_MAX), firstLeftOut ? firstLeftOut.ordinal - 1 : this.#through.value);
  }

  async #readAfter(
    after: number,
    count: number,
    signal: AbortSignal,
  ): Promise<{ items: Post[]; through: number }> {
    const items: Post[] = [];
    for (let through = after; ; ) {
      const { head, posts } = this.#board;
      const page = this.#board.holdsAfter(through)
        ? { items: postsAfter(posts.value, through).filter(this.#matches), more: false }
        : await this.#readRecord({ afterOrdinal: through }, signal);
      const room = count - items.length;
      items.push(...page.items.slice(0, room));
      through = items.at(-1)?.ordinal ?? after;
      if (!page.more && page.items.length <= room) return { items, through: Math.max(through, head) };
      if (items.length === count) return { items, through };
    }
  }

  /** Oldest first. */
  async #readBefore(before: number, count: number, signal: AbortSignal): Promise<Page<Post>> {
    let found = this.#board.posts.value.filter((post) => post.ordinal < before && this.#matches(post));
    let more = false;
    if (found.length <= count && before > 1 && !this.#board.holdsAfter(0)) {
      const page = await this.#readRecord({ beforeOrdinal: found[0]?.ordinal ?? before }, signal);
      found = [...page.items.toReversed(), ...found];
      more = page.more;
    }
    return { items: found.slice(Math.max(0, found.length - count)), more: more || found.length > count };
  }

  async #readRecord(
    range: { afterOrdinal: number } | { beforeOrdinal: number },
    signal: AbortSignal,
  ): Promise<Page<Post>> {
    const page = await call(
      "posts",
      { session: this.#board.session, filter: this.#filter, ...range },
      signal,
    );
    signal.throwIfAborted();
    return page;
  }

  /** A later load calls off this one. */
  async #load(work: Load): Promise<void> {
    this.stopLoading();
    this.#lastLoad = work;
    this.#reads = new AbortController();
    const { signal } = this.#reads;
    this.loading.value = true;
    const problem = await work(signal).then(() => undefined, problemOf);
    if (signal.aborted) return;
    this.problem.value = problem;
    this.loading.value = false;
  }
}
