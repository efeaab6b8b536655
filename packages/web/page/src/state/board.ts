import type { Problem } from "@postroom/web/protocol/common";
import type { Post } from "@postroom/web/protocol/posts";
import type { Fleet, Frame, Gap, TabLimits } from "@postroom/web/protocol/stream";
import { batch, computed, signal } from "@preact/signals";
import { isDismissed } from "../needs/dismissed.js";
import { setServerTime } from "./clock.js";
import { learnNames } from "./names.js";
import { personPaneId } from "./person.js";
import { newestWithin } from "./posts.js";
import { Seen } from "./seen.js";
import { Stream } from "./stream.js";

const GAPS_MAX = 20;

/** One session, kept live: its newest posts, and its agents. */
export class Board {
  readonly session: string;
  readonly seen: Seen;
  /** Oldest first, with none left out between. */
  readonly posts = signal<readonly Post[]>([]);
  /** Whether the record has posts from before `posts`. */
  readonly older = signal<"some" | "none" | "unreadable">("none");
  readonly fleet = signal<Fleet | undefined>(undefined);
  /** Counts the streams that have started. Each replaces `posts`. */
  readonly starts = signal(0);
  /** Why the board is not being followed now. */
  readonly problem = signal<Problem | undefined>(undefined);
  readonly gaps = signal<readonly Gap[]>([]);
  /** Posts that the record no longer has. */
  readonly expired = signal(0);

  readonly agents = computed(() => (this.fleet.value?.agents ?? []).filter(({ person }) => !person));
  readonly agentOf = computed(() => new Map(this.agents.value.map((agent) => [agent.paneId, agent])));
  readonly needs = computed(() => this.fleet.value?.needs?.items ?? []);
  readonly waitingCount = computed(() => this.needs.value.filter((need) => !isDismissed(need)).length);
  readonly mayWrite = computed(() => this.mayAdmin.value || this.#level.value === "write");
  readonly mayAdmin = computed(() => this.#level.value === "admin");
  readonly isEmpty = computed(
    () => this.head === 0 && this.agents.value.length === 0 && this.older.value === "none",
  );
  limits: TabLimits = { postsMax: 0, bytesMax: 0, silenceMs: 0 };

  readonly #stream: Stream;
  readonly #level = signal("");
  /** The history of a stream that has not yet started, newest first. */
  #history: Post[] = [];
  #headAtLastFleet = 0;
  #recordWasEmpty = false;

  constructor(session: string, token: string) {
    this.session = session;
    this.seen = new Seen(session);
    this.#stream = new Stream({ session, token }, (frame) => batch(() => this.#take(frame)));
  }

  /** Starts to follow, or starts afresh. */
  open(): void {
    this.#history = [];
    this.#stream.open();
  }

  close(): void {
    this.#stream.close();
    learnNames([]);
  }

  get head(): number {
    return this.posts.value.at(-1)?.ordinal ?? 0;
  }

  /** Whether `posts` has every post after this ordinal that can be had. */
  holdsAfter(ordinal: number): boolean {
    return this.older.value !== "some" || ordinal + 1 >= (this.posts.value[0]?.ordinal ?? 0);
  }

  /** The posts up to this ordinal have expired, or went with a deleted session of this name. */
  get gone(): number {
    return this.older.value === "none" ? (this.posts.value[0]?.ordinal ?? 1) - 1 : this.expired.value;
  }

  #take(frame: Frame): void {
    switch (frame.type) {
      case "history":
        this.#history.push(...frame.posts);
        break;
      case "start":
        this.#start(frame);
        break;
      case "posts":
        this.#add(frame.posts);
        break;
      case "fleet":
        if (frame.fleet && this.#lacksHistory(frame.fleet)) this.open();
        else this.#setFleet(frame.fleet);
        break;
      case "gap":
        // A gap among posts that were shown means that their ordinals now belong to other posts.
        if (frame.gap.fromOrdinal <= this.head) this.open();
        else this.gaps.value = [...this.gaps.value, frame.gap].slice(-GAPS_MAX);
        break;
      case "problem":
        this.#history = [];
        this.problem.value = frame.problem;
    }
  }

  #start({ older, limits, fleet, level }: Extract<Frame, { type: "start" }>): void {
    const sent = this.#history.splice(0).reverse();
    // After a history that broke off, the watch starts with the board's view, which would repeat those posts.
    const posts = older === "unreadable" ? [] : sent;
    this.limits = limits;
    this.#level.value = level;
    this.posts.value = posts;
    this.older.value = older;
    this.problem.value = undefined;
    this.#headAtLastFleet = this.head;
    this.#recordWasEmpty = fleet?.stats.storedPosts === 0;
    this.#setFleet(fleet);
    if (older !== "unreadable") this.seen.start(posts, this.gone);
    this.starts.value++;
  }

  #add(posts: readonly Post[]): void {
    const all = [...this.posts.value, ...posts];
    this.posts.value = newestWithin(all, this.limits.postsMax, this.limits.bytesMax);
    if (this.posts.value !== all && this.older.value === "none") this.older.value = "some";
    this.seen.follow(posts.at(-1), this.gone);
    const own = posts.filter(({ paneId }) => paneId === personPaneId());
    if (own.length > 0) this.seen.add(own.map(({ ordinal }) => [ordinal, ordinal]));
  }

  /**
   * Whether to read the history again: because the store failed at the start and now works, or because an import has
   * filled an empty record with posts that the watch did not send.
   */
  #lacksHistory({ stats }: Fleet): boolean {
    if (this.older.value !== "none") return this.older.value === "unreadable" && stats.durable;
    return this.#recordWasEmpty && stats.storedPosts > this.posts.value.length;
  }

  #setFleet(fleet: Fleet | undefined): void {
    if (!fleet) {
      // The agents that were last known are better than none, but who needs a person must not be guessed.
      if (this.fleet.value?.needs) this.fleet.value = { ...this.fleet.value, needs: undefined };
      return;
    }
    this.fleet.value = fleet;
    // Posts since the last fleet may be newer than these counters, and would be taken for expired ones.
    const { durable, storedPosts } = fleet.stats;
    if (durable) this.expired.value = Math.max(0, Math.min(this.#headAtLastFleet, this.head) - storedPosts);
    this.#headAtLastFleet = this.head;
    setServerTime(fleet.nowMs);
    learnNames(fleet.agents);
  }
}
