import type { Post } from "@postroom/web/protocol/posts";
import { batch, computed, signal } from "@preact/signals";
import { countMissing, includes, type Ranges, union } from "./ranges.js";
import { recall, remember } from "./stored.js";

/** Past this many runs of seen posts, the oldest after the first count as unread again. */
const RANGES_MAX = 500;

interface Marks {
  /** The first starts at 0. */
  readonly ranges: Ranges;
  /** The newest post when they were made, by which to tell that the session has been restored or replaced. */
  readonly landmark: Pick<Post, "ordinal" | "arrivedMs">;
}

/** Which posts of a session have been on screen in this browser. */
export class Seen {
  readonly #key: string;
  readonly #ranges = signal<Ranges>([[0, Number.MAX_SAFE_INTEGER]]);
  readonly #head = signal(0);
  /** Posts that were unread when they came on screen, and are still there. */
  readonly #fresh = signal<readonly number[]>([]);
  #landmark: Marks["landmark"] | undefined;
  #gone = 0;

  readonly unreadCount = computed(() => countMissing(this.#ranges.value, this.#head.value));
  readonly firstUnread = computed(() => (this.#ranges.value[0]?.[1] ?? 0) + 1);
  /** No earlier post is new. */
  readonly firstNew = computed(() => Math.min(this.firstUnread.value, ...this.#fresh.value));

  constructor(session: string) {
    this.#key = `read:${session}`;
  }

  isUnread(ordinal: number): boolean {
    return !includes(this.#ranges.value, ordinal);
  }

  /** A post stays new for as long as it stays on screen, so that its mark can be read. */
  isNew(ordinal: number): boolean {
    return this.#fresh.value.includes(ordinal) || this.isUnread(ordinal);
  }

  /** Takes the posts that a stream starts with, oldest first. On a first visit, none of them is unread. */
  start(posts: readonly Post[], gone: number): void {
    const { ordinal = 0, arrivedMs = 0 } = posts.at(-1) ?? {};
    this.#landmark = { ordinal, arrivedMs };
    const stored = this.#stored();
    const ranges: Ranges = !stored
      ? [[0, ordinal]]
      : isInHistory(stored.landmark, posts)
        ? stored.ranges
        : [[0, posts.findLast((post) => post.arrivedMs <= stored.landmark.arrivedMs)?.ordinal ?? 0]];
    this.#gone = gone;
    this.#keep(ranges);
    this.#head.value = ordinal;
  }

  /** The board has these newer posts. Those up to `gone` have expired or been deleted, so nobody can read them. */
  follow(newest: Post | undefined, gone: number): void {
    if (this.#landmark && newest) this.#landmark = { ordinal: newest.ordinal, arrivedMs: newest.arrivedMs };
    this.#gone = gone;
  }

  /** These posts are on screen. Counting only to `head` leaves out those that are about to be drawn. */
  look(onScreen: readonly number[], head: number): void {
    const fresh = onScreen.filter((ordinal) => this.isNew(ordinal));
    batch(() => {
      if (fresh.join() !== this.#fresh.value.join()) this.#fresh.value = fresh;
      this.add(fresh.map((ordinal) => [ordinal, ordinal]));
      this.#head.value = head;
    });
  }

  markAll(): void {
    this.add([[0, this.#head.value]]);
    this.#fresh.value = [];
  }

  /** What other tabs have seen is taken up too. */
  add(ranges: Ranges): void {
    this.#keep([...(this.#stored()?.ranges ?? this.#ranges.value), ...ranges]);
  }

  #stored(): Marks | undefined {
    const marks = recall<Partial<Marks>>("localStorage", this.#key, {});
    return marks.landmark && Array.isArray(marks.ranges) ? (marks as Marks) : undefined;
  }

  #keep(seen: Ranges): void {
    if (!this.#landmark) return;
    const all = union([[0, this.#gone]], seen);
    const ranges = all.toSpliced(1, Math.max(0, all.length - RANGES_MAX));
    if (ranges.join() === this.#ranges.value.join()) return;
    this.#ranges.value = ranges;
    remember("localStorage", this.#key, { ranges, landmark: this.#landmark } satisfies Marks);
  }
}

/** A landmark from before the posts at hand is taken on trust. */
function isInHistory({ ordinal, arrivedMs }: Marks["landmark"], posts: readonly Post[]): boolean {
  const post = posts.find((one) => one.ordinal >= ordinal);
  return ordinal === 0 || (post !== undefined && (post.ordinal > ordinal || post.arrivedMs === arrivedMs));
}
