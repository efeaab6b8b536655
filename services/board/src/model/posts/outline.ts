import type { Post } from "../post.js";
import { followerBytes, THREAD_MEMBER_BYTES, threadBytes } from "./heap-bytes.js";

/** What the board knows of any post in a session's record. Its texts may be left to the record. */
export interface Outline {
  readonly ordinal: number;
  readonly v: number;
  readonly minted: boolean;
  /** It was too large to store, so the record has only its ordinal. */
  readonly omitted: boolean;
  /** The UTF-8 size of the post's strings. */
  readonly bytes: number;
  /** Empty for a standalone post. */
  readonly threadKey: string;
  /** The keys are known while the post is recent, in the view or swept. */
  retryKey: string | undefined;
  idempotencyKey: string | undefined;
  /** The whole post, while it is held in memory. */
  post: Post | undefined;
  /** "swept" is out of the view because a post in its own thread filled the view. */
  standing: "in-view" | "out" | "swept";
}

/** All the posts with one thread id, whatever has become of them in the view. */
export class IndexedThread {
  readonly key: string;
  /** The ordinal of the first post that arrived as a root. */
  root: number | undefined;
  /** The ordinals of its posts, in order. Some may be of posts that the index has forgotten. */
  ordinals: number[] = [];
  size = 0;
  /** The panes that have replied, the starter aside, with the latest last. */
  followers: Set<string> | undefined;
  #ownBytes: number;
  #starterLength: number;

  constructor(key: string) {
    this.key = key;
    this.#ownBytes = threadBytes(key);
    this.#starterLength = Math.max(key.indexOf("/"), 0);
  }

  /** The heap that it takes. */
  get bytes(): number {
    return this.#ownBytes + this.ordinals.length * THREAD_MEMBER_BYTES;
  }

  /** The pane that minted the key. While the root is missing, it is taken to be all before the first "/". */
  get starter(): string {
    return this.key.slice(0, this.#starterLength);
  }

  get replyCount(): number {
    return this.size - (this.root ? 1 : 0);
  }

  /** Gives whether the post is a reply. */
  append({ ordinal, root, paneId }: Pick<Post, "ordinal" | "root" | "paneId">): boolean {
    // Many threads stay at one post, and a push would make room for sixteen more.
    if (this.size++ === 0) this.ordinals = [ordinal];
    else this.ordinals.push(ordinal);
    if (!root || this.root) return true;
    this.root = ordinal;
    this.#starterLength = paneId.length;
    return false;
  }

  /** Notes a pane's reply. Past `followersMax`, the pane whose last reply is oldest stops following. */
  follow(paneId: string, followersMax: number): void {
    if (paneId === "" || (paneId.length === this.#starterLength && this.key.startsWith(paneId))) return;
    if (!this.followers?.delete(paneId)) this.#ownBytes += followerBytes(paneId, !this.followers);
    this.followers ??= new Set();
    this.followers.add(paneId);
    if (this.followers.size <= followersMax) return;
    const [oldest = ""] = this.followers;
    this.followers.delete(oldest);
    this.#ownBytes -= followerBytes(oldest, false);
  }

  /** Notes that one post is forgotten. `ordinals` is replaced and not changed, so a walk of it can go on. */
  shrink(isKnown: (ordinal: number) => boolean): void {
    if (--this.size < this.ordinals.length / 2) this.ordinals = this.ordinals.filter(isKnown);
  }
}
