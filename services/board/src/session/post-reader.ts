import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import type { Change } from "../model/board.js";
import type { Post } from "../model/post.js";
import type { Outline } from "../model/posts/outline.js";
import { Quota } from "../model/quota.js";
import { postKey } from "../record/keys.js";
import { type Entry, READ_PART_BYTES, type SessionRecord } from "../record/record.js";
import type { Context } from "./context.js";
import { Pace } from "./pace.js";
import type { RecordMirror } from "./record-mirror.js";
import { decodeAll } from "./restore.js";

/** The most posts that are read from the record at once by ordinal. */
const PART_POSTS = 128;

/** Gives a session's posts whole, from memory or from the record. A failed read throws STORE_UNAVAILABLE. */
export class PostReader {
  readonly #context: Context;
  readonly #record: SessionRecord;
  readonly #mirror: RecordMirror;

  constructor(context: Context, record: SessionRecord, mirror: RecordMirror) {
    this.#context = context;
    this.#record = record;
    this.#mirror = mirror;
  }

  /** The posts after an ordinal, in order: first those that the record still has, then the unsaved ones. */
  async *after(ordinal: number): AsyncGenerator<readonly Post[]> {
    const { board, storedHead, unsaved } = this.#mirror;
    if (!this.#context.store.durable) {
      const { posts } = board;
      const shown = [...posts.index.outlines()].filter((one) => one.ordinal > ordinal && posts.isShown(one));
      return yield* this.of(shown);
    }
    const waiting = postsIn(unsaved);
    const pace = new Pace();
    try {
      for await (const entries of ordinal < storedHead ? this.#record.postsAfter(ordinal) : []) {
        yield between(await this.#decode(entries, pace), ordinal, storedHead);
      }
    } catch (error) {
      throw storeUnavailable(messageOf(error));
    }
    yield between(waiting, Math.max(ordinal, storedHead));
  }

  /** The posts between two ordinals, both left out, newest first. */
  before(ordinal: number, after: number): AsyncGenerator<readonly Post[]> {
    const { posts } = this.#mirror.board;
    const { index } = posts;
    const { durable } = this.#context.store;
    function* outlines(): Generator<Outline> {
      for (let at = Math.min(ordinal - 1, posts.newest); at > after && at >= index.firstOrdinal; at--) {
        if (durable && at < index.floor) return;
        const outline = index.get(at);
        if (outline && (durable ? !outline.omitted : posts.isShown(outline))) yield outline;
      }
    }
    return this.of(outlines());
  }

  /** The posts of these outlines, in their order and a few at a time, without any that have expired. */
  async *of(outlines: Iterable<Outline>): AsyncGenerator<readonly Post[]> {
    for (const part of partsOf(outlines, ({ bytes }) => bytes)) {
      yield await this.#complete(part.map(({ post, ordinal }) => post ?? ordinal));
    }
  }

  /** As `of`, by ordinal. It works even if the session's outlines have been shed since the ordinals were taken. */
  async *at(ordinals: Iterable<number>): AsyncGenerator<readonly Post[]> {
    const outlineAt = (ordinal: number): Outline | undefined => this.#mirror.board.posts.index.get(ordinal);
    const { text_bytes_max } = this.#context.conf;
    for (const part of partsOf(ordinals, (ordinal) => outlineAt(ordinal)?.bytes ?? text_bytes_max)) {
      yield await this.#complete(part.map((ordinal) => outlineAt(ordinal)?.post ?? ordinal));
    }
  }

  /** Replaces each ordinal with its post from the record. */
  async #complete(part: ReadonlyArray<Post | number>): Promise<Post[]> {
    const missing = part.filter((item) => typeof item === "number");
    const read = new Map<number, Post>();
    if (missing.length > 0) {
      const entries = await this.#record.entriesAt(missing.map(postKey)).catch((error: unknown) => {
        throw storeUnavailable(messageOf(error));
      });
      for (const post of await this.#decode(entries, new Pace())) read.set(post.ordinal, post);
    }
    return part.flatMap((item) => (typeof item === "number" ? (read.get(item) ?? []) : item));
  }

  async #decode(entries: readonly Entry[], pace: Pace): Promise<Post[]> {
    const { readable, damaged } = await decodeAll(entries, pace);
    this.#mirror.noteDamaged(damaged);
    return postsIn(readable);
  }
}

export function storeUnavailable(problem: string | undefined): Refusal {
  return new Refusal("STORE_UNAVAILABLE", `the record cannot be read: ${problem}`);
}

function* partsOf<Item>(items: Iterable<Item>, bytesOf: (item: Item) => number): Generator<Item[]> {
  let part: Item[] = [];
  let quota = new Quota(PART_POSTS, READ_PART_BYTES);
  for (const item of items) {
    while (!quota.take(bytesOf(item))) {
      yield part;
      [part, quota] = [[], new Quota(PART_POSTS, READ_PART_BYTES)];
    }
    part.push(item);
  }
  if (part.length > 0) yield part;
}

function postsIn(written: readonly { change: Change }[]): Post[] {
  return written.flatMap(({ change: { effect } }) => (effect.type === "post" ? effect.post : []));
}

function between(posts: readonly Post[], after: number, through = Number.POSITIVE_INFINITY): Post[] {
  return posts.filter(({ ordinal }) => ordinal > after && ordinal <= through);
}
