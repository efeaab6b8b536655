import type { Post } from "../post.js";
import { outlineBytes, postBytes } from "./heap-bytes.js";
import { Inboxes, type PackedInboxes } from "./inboxes.js";
import { IndexedThread, type Outline } from "./outline.js";
import { OutlineTable, type PackedRows } from "./outline-table.js";

/** What the index has of the posts past the ordinal `after`, up to `through`. */
export interface IndexPart {
  readonly after: number;
  readonly through: number;
  readonly rows: PackedRows;
  readonly inboxes: PackedInboxes;
}

/**
 * A session's posts by ordinal, thread, key and recipient. Every post from `floor` on is a row of the table. Only
 * a few have an outline that is kept as an object: the recent, those in the view, the swept that may be retried,
 * and past the floor, the root of each thread that still has replies.
 */
export class PostIndex {
  readonly #table = new OutlineTable();
  readonly #kept = new Map<number, Outline>();
  /** The threads that have been used since the load. The others are only in the table. */
  readonly #threads = new Map<string, IndexedThread>();
  /** Of the kept outlines. A retry key and an idempotency key are digests of different things, so they share it. */
  readonly #byKey = new Map<string, Outline>();
  /** The outlines that hold their posts, oldest first. */
  readonly #held = new Set<Outline>();
  /** The heap that the kept outlines and the threads take. */
  #objectBytes = 0;
  readonly #followersMax: number;
  /** No outline is older than this. */
  firstOrdinal = Number.POSITIVE_INFINITY;
  /** The record has no post before this ordinal. */
  floor = 0;
  /** The heap that the posts take which are held. */
  heldBytes = 0;
  readonly inboxes = new Inboxes();

  constructor(followersMax: number) {
    this.#followersMax = followersMax;
  }

  /** Posts from `floor` on, the omitted ones aside. */
  get recorded(): number {
    return this.#table.recorded;
  }

  /** The heap that is taken without the posts and the inboxes. */
  get outlineBytes(): number {
    return this.#table.bytes + this.#objectBytes;
  }

  get(ordinal: number): Outline | undefined {
    return this.#kept.get(ordinal) ?? this.#table.outline(ordinal);
  }

  /** The ordinal of the post in the record that has `count` newer ones, or 0. */
  ordinalBefore(count: number): number {
    return this.#table.ordinalBefore(count);
  }

  thread(key: string): IndexedThread | undefined {
    if (key === "" || this.#threads.has(key)) return this.#threads.get(key);
    const members = this.#table.membersOf(key);
    if (members.length === 0) return undefined;
    const thread = new IndexedThread(key);
    for (const member of members) if (thread.append(member)) thread.follow(member.paneId, this.#followersMax);
    return this.#open(thread);
  }

  /** The newest post that has this idempotency key. */
  ordinalWithKey(key: string): number | undefined {
    return this.#byKey.get(key)?.ordinal ?? this.#table.ordinalWithKey(key);
  }

  /** The newest post that has this retry key, if its outline is kept. */
  withRetryKey(key: string | undefined): Outline | undefined {
    return key === undefined ? undefined : this.#byKey.get(key);
  }

  /** The outlines that are kept. Those from the floor on come in order of arrival. */
  outlines(): Iterable<Outline> {
    return this.#kept.values();
  }

  /** Whether the post is in memory or in the record. */
  isReadable({ post, ordinal, omitted }: Outline): boolean {
    return post !== undefined || (ordinal >= this.floor && !omitted);
  }

  /** Posts must come in order of ordinal. One that an unpacked part has brought in already is only held. */
  add(post: Post, omitted: boolean): Outline {
    if (post.ordinal > this.#table.ordinalBefore(0)) this.#addRow(post, omitted);
    const outline = this.#table.outline(post.ordinal) as Outline;
    outline.post = post;
    outline.retryKey = post.retryKey;
    outline.idempotencyKey = post.idempotencyKey;
    this.#keep(outline);
    this.#held.add(outline);
    this.heldBytes += postBytes(post);
    return outline;
  }

  /** Notes that the record has dropped the posts before `floor`. */
  raiseFloor(floor: number): void {
    this.floor = Math.max(this.floor, floor);
    this.inboxes.raiseFloor(this.floor);
    while (this.#table.first < floor) {
      const outline = this.get(this.#table.first) as Outline;
      // Its thread is made while the table can still tell of its root and its followers.
      this.thread(outline.threadKey);
      if (!this.#kept.has(outline.ordinal)) this.#keep(outline);
      this.#table.dropFirst();
      this.#forgetIfUnused(outline, outline.ordinal + 1);
    }
  }

  /** Lets go of a post that is neither recent nor in the view. */
  release(outline: Outline): void {
    if (outline.ordinal < this.floor) this.#forgetIfUnused(outline, this.floor);
    else if (outline.standing === "swept" && outline.retryKey) this.#letGo(outline);
    else this.#drop(outline);
  }

  /** Lets go of the oldest posts up to the ordinal `through`, until `bytes` are freed or none is left. */
  shed(bytes: number, through: number): void {
    const target = this.heldBytes - bytes;
    for (const outline of this.#held) {
      if (this.heldBytes <= target || outline.ordinal > through) return;
      this.#letGo(outline);
    }
  }

  /** The next `count` posts past the ordinal `after`. If fewer than as many again would be left, all up to `head`. */
  pack(after: number, count: number, head: number): IndexPart {
    const isLast = this.#table.ordinalAfter(after, 2 * count) === undefined;
    const through = isLast ? head : (this.#table.ordinalAfter(after, count) as number);
    const [rows, inboxes] = [this.#table.pack(after, through), this.inboxes.pack(after, through)];
    return { after: Math.max(after, this.floor - 1), through, rows, inboxes };
  }

  /** Parts must come in order, after the floor is set and before any post. */
  unpack({ rows, inboxes, through }: IndexPart): void {
    this.#table.unpack(rows, this.floor);
    this.inboxes.unpack(inboxes, through);
    this.firstOrdinal = this.#table.first;
  }

  #addRow(post: Post, omitted: boolean): void {
    const key = post.threadId;
    const thread = key === "" ? undefined : (this.thread(key) ?? this.#open(new IndexedThread(key)));
    const before = thread?.bytes ?? 0;
    const repliedIn = thread?.append(post) ? thread : undefined;
    if (!omitted) this.inboxes.add(post, repliedIn);
    repliedIn?.follow(post.paneId, this.#followersMax);
    this.#objectBytes += (thread?.bytes ?? 0) - before;
    this.#table.add(post, omitted);
    this.firstOrdinal = Math.min(this.firstOrdinal, post.ordinal);
  }

  #open(thread: IndexedThread): IndexedThread {
    this.#threads.set(thread.key, thread);
    this.#objectBytes += thread.bytes;
    return thread;
  }

  #keep(outline: Outline): void {
    this.#kept.set(outline.ordinal, outline);
    for (const key of [outline.retryKey, outline.idempotencyKey]) if (key) this.#byKey.set(key, outline);
    this.#objectBytes += outlineBytes(outline);
  }

  /** False if it was not kept. */
  #drop(outline: Outline): boolean {
    if (!this.#kept.delete(outline.ordinal)) return false;
    this.#letGo(outline);
    this.#objectBytes -= outlineBytes(outline);
    for (const key of [outline.retryKey, outline.idempotencyKey]) {
      if (key && this.#byKey.get(key) === outline) this.#byKey.delete(key);
    }
    return true;
  }

  #letGo(outline: Outline): void {
    if (!outline.post) return;
    this.heldBytes -= postBytes(outline.post);
    this.#held.delete(outline);
    outline.post = undefined;
  }

  #forgetIfUnused(outline: Outline, floor: number): void {
    const thread = this.#threads.get(outline.threadKey);
    const hasReplies = thread?.root === outline.ordinal && thread.size > 1;
    if (outline.ordinal >= floor || outline.standing === "in-view" || hasReplies) return;
    if (!this.#drop(outline) || !thread) return;
    this.#objectBytes -= thread.bytes;
    thread.shrink((ordinal) => ordinal >= this.#table.first || this.#kept.has(ordinal));
    if (thread.size === 0) this.#threads.delete(thread.key);
    else this.#objectBytes += thread.bytes;
    const root = thread.root && this.#kept.get(thread.root);
    if (root) this.#forgetIfUnused(root, floor);
  }
}
