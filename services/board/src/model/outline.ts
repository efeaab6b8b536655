import { followerBytes, threadBytes } from "./heap-bytes.js";
import { contentBytes, mintedItsThread, type Post } from "./post.js";

/** What the board remembers of every post in a session's record. Its texts may be left to the record. */
export class Outline {
  readonly ordinal: number;
  readonly v: number;
  readonly minted: boolean;
  readonly retryKey: string | undefined;
  readonly idempotencyKey: string | undefined;
  /** The UTF-8 size of the post's strings. */
  readonly bytes: number;
  /** Undefined for a standalone post. */
  readonly thread: IndexedThread | undefined;
  /** Its neighbours in its thread, in order of arrival. */
  older: Outline | undefined;
  newer: Outline | undefined;
  /** The whole post, while it is held in memory. */
  post: Post | undefined;
  /** "swept" is out of the view because a post in its own thread filled the view. */
  standing: "in-view" | "out" | "swept" = "out";
  /** It was too large to store, so the record has only its ordinal. */
  omitted = false;

  constructor(post: Post, thread: IndexedThread | undefined) {
    this.ordinal = post.ordinal;
    this.v = post.v;
    this.minted = mintedItsThread(post);
    this.retryKey = post.retryKey;
    this.idempotencyKey = post.idempotencyKey;
    this.bytes = contentBytes(post);
    this.thread = thread;
    this.post = post;
  }

  get threadKey(): string {
    return this.thread?.key ?? "";
  }
}

/** All the posts with one thread id, whatever has become of them in the view. */
export class IndexedThread {
  readonly key: string;
  /** The first post that arrived as a root. */
  root: Outline | undefined;
  oldest: Outline | undefined;
  newest: Outline | undefined;
  size = 0;
  /** The panes that have replied, the starter aside, with the latest last. */
  followers: Set<string> | undefined;
  /** The heap that it takes, without its outlines. */
  bytes: number;
  #starterLength: number;

  constructor(key: string) {
    this.key = key;
    this.bytes = threadBytes(key);
    this.#starterLength = Math.max(key.indexOf("/"), 0);
  }

  /** The pane that minted the key. While the root is missing, it is taken to be all before the first "/". */
  get starter(): string {
    return this.key.slice(0, this.#starterLength);
  }

  setRoot(root: Outline, paneId: string): void {
    this.root = root;
    this.#starterLength = paneId.length;
  }

  /** Notes a pane's reply. Past `followersMax`, the pane whose last reply is oldest stops following. */
  follow(paneId: string, followersMax: number): void {
    if (paneId === "" || paneId === this.starter) return;
    if (!this.followers?.delete(paneId)) this.bytes += followerBytes(paneId, !this.followers);
    this.followers ??= new Set();
    this.followers.add(paneId);
    if (this.followers.size <= followersMax) return;
    const [oldest = ""] = this.followers;
    this.followers.delete(oldest);
    this.bytes -= followerBytes(oldest, false);
  }

  get replyCount(): number {
    return this.size - (this.root ? 1 : 0);
  }

  append(outline: Outline): void {
    outline.older = this.newest;
    if (this.newest) this.newest.newer = outline;
    else this.oldest = outline;
    this.newest = outline;
    this.size++;
  }

  /** The outline keeps its links, so that a walk that has stopped at it can go on. */
  remove({ older, newer }: Outline): void {
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
    this.size--;
  }

  /** The replies from `start` on, in one direction. */
  *replies(start: Outline | undefined, direction: "older" | "newer"): Generator<Outline> {
    for (let outline = start; outline; outline = outline[direction]) if (outline !== this.root) yield outline;
  }
}
