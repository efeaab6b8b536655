import type { BoardPost } from "@postroom/client";
import { printable } from "@postroom/shared/text";
import { LRUCache } from "lru-cache";
import { day } from "../terminal/format.js";
import { paint } from "../terminal/style.js";
import { BRANCHES, type Layout, Rows } from "./rows.js";
import type { WholeThread } from "./threads.js";

const ROOTS_KEPT = 10_000;
/** A thread with more replies than this is folded to its newest few. */
const REPLIES_MAX = 10;
const REPLIES_KEPT = 5;

/** Draws threads. It only ever adds lines, so that it suits a pipe and the terminal's scrollback. */
export class Tree {
  readonly #rows: Rows;
  readonly #layout: Layout;
  readonly #roots = new LRUCache<string, BoardPost>({ max: ROOTS_KEPT });
  #day = "";
  /** The thread of the last line, which a reply can follow with no heading. */
  #openKey = "";

  /** `posts` are those held so far. */
  constructor(posts: readonly BoardPost[], layout: Layout) {
    this.#layout = layout;
    this.#rows = new Rows(posts, layout);
    for (const post of posts) this.remember(post);
  }

  get hasFolded(): boolean {
    return this.#rows.hasFolded;
  }

  knowsRootOf({ threadKey }: BoardPost): boolean {
    return threadKey === "" || this.#roots.has(threadKey);
  }

  /** Notes a post if it is the first root seen for its thread. */
  remember(post: BoardPost): void {
    if (post.root && !this.knowsRootOf(post)) this.#roots.set(post.threadKey, post);
  }

  thread({ key, root, replies }: WholeThread): string[] {
    const lines = this.#dateLine(root ?? replies[0]);
    const branch = replies.length > 0 ? BRANCHES.rootWithReplies : BRANCHES.root;
    const head = root ? this.#rows.post(root, branch) : [this.#provisional(key)];
    const kept = this.#layout.folds && replies.length > REPLIES_MAX ? replies.slice(-REPLIES_KEPT) : replies;
    if (kept !== replies) {
      const fold = this.#rows.fold(
        `${(replies.length - kept.length).toLocaleString("en-US")} earlier replies`,
      );
      head.push(this.#rows.note(paint("dim", BRANCHES.reply[0]) + fold));
    }
    const last = replies.at(-1);
    return lines.concat(
      head,
      kept.flatMap((reply) => this.#rows.post(reply, reply === last ? BRANCHES.lastReply : BRANCHES.reply)),
    );
  }

  /** Draws a post as it comes. A reply to an earlier thread goes under a reminder of that thread. */
  live(arrived: BoardPost): string[] {
    this.remember(arrived);
    const root = this.#roots.get(arrived.threadKey);
    // A post arrives as a root whenever its thread has none in the view, though the record may have one.
    const post = root && root.ordinal !== arrived.ordinal ? { ...arrived, root: false } : arrived;
    const lines = this.#dateLine(post);
    if (!post.root && post.threadKey !== this.#openKey) {
      lines.push(root ? this.#rows.reminder(root) : this.#provisional(post.threadKey));
    }
    this.#openKey = post.threadKey;
    return lines.concat(this.#rows.post(post, post.root ? BRANCHES.root : BRANCHES.reply));
  }

  /** Says that a post's recipient has read it. */
  receipt(post: BoardPost): string {
    const reader = printable(this.#layout.directory.recipientsOf(post));
    return this.#rows.note(
      paint("green", `✓ ${reader} ${post.toPaneIds.length > 1 ? "have" : "has"} read #${post.ordinal}`),
    );
  }

  #provisional(key: string): string {
    return this.#rows.note(paint("yellow", `◌ provisional: the root of ${printable(key)} has not arrived`));
  }

  #dateLine(post: BoardPost | undefined): string[] {
    if (!post || day(post.arrivedMs) === this.#day) return [];
    this.#day = day(post.arrivedMs);
    return [paint("dim", `── ${this.#day} ──`)];
  }
}
