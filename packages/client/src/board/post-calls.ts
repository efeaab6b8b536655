import { hash, randomUUID } from "node:crypto";
import type { DescMessage } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { BoardService } from "@postroom/contracts/board";
import { invalidField } from "@postroom/shared/refusal";
import { type Listing, listing } from "../listing.js";
import type { CallOptions } from "../options.js";
import { passedOn, THREAD } from "../passed-on.js";
import { decode, type Request } from "../plain.js";
import type { Connection, Method, Response } from "../transport/connection.js";
import { type PostsRequest, pageOfPosts } from "./post-pages.js";
import type {
  AgentsEvent,
  BoardEvent,
  BoardLandmark,
  BoardPost,
  Filtered,
  InSession,
  NewPost,
  Posted,
  Thread,
} from "./types.js";
import { landmarkOfPost, WatchPosition } from "./watch-position.js";

const rpc = BoardService.method;

/** A BoardClient's calls on posts and threads. */
export class PostCalls {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /**
   * Adds a post. Every retry carries the same idempotency key, so it is stored once. If a post is given a
   * `ts` and no key, posting it again with that `ts` is a retry too. Posts that are not awaited in turn
   * may arrive in any order.
   */
  async post(post: NewPost, options?: CallOptions): Promise<Posted> {
    const { session, idempotencyKey = randomUUID(), ...fields } = post;
    const equalIsRetry = Boolean(post.ts) && post.idempotencyKey === undefined;
    const request = { session, idempotencyKey, equalIsRetry, post: { ...fields, ts: post.ts || Date.now() } };
    return this.#connection.unary(rpc.post, request, options);
  }

  /** Posts the root of a new thread, and gives the id to reply to. */
  async startThread(
    post: Omit<NewPost, "threadId">,
    options?: CallOptions,
  ): Promise<Posted & { threadId: string }> {
    // A retry by key must give the same thread as the first attempt.
    const name = post.idempotencyKey ? hash("sha256", post.idempotencyKey).slice(0, 32) : randomUUID();
    const threadId = `${post.paneId}/${name}`;
    return { ...(await this.post({ ...post, threadId }, options)), threadId };
  }

  async reply(post: NewPost & { readonly threadId: string }, options?: CallOptions): Promise<Posted> {
    if (!post.threadId) throw invalidField("threadId", "must name the thread to reply to");
    return this.post(post, options);
  }

  /**
   * The threads in the view, or with `byActivity` those of the newest posts, latest first. One marked
   * `truncated` has more replies, which `getThread` gives. While the board cannot read its record, each is
   * marked `incomplete`: the list has only the posts made since.
   */
  listThreads(
    request: Filtered<wire.ListThreadsRequest> = {},
    options?: CallOptions,
  ): Listing<Thread & { incomplete?: true }> {
    return this.#threadPages(rpc.listThreads, request, options, ({ threads, incomplete }) =>
      incomplete ? threads.map((thread) => ({ ...thread, incomplete })) : threads,
    );
  }

  /** One thread with all its replies. */
  async getThread(request: Request<wire.GetThreadRequest, "key">, options?: CallOptions): Promise<Thread> {
    const parts: Thread[] = [];
    const pages = this.#threadPages(rpc.getThread, passedOn(request, THREAD), options, ({ thread }) => [
      thread as Thread,
    ]);
    for await (const part of pages) parts.push(part);
    return {
      ...(parts.at(-1) as Thread),
      replies: parts.flatMap(({ replies }) => replies),
      truncated: false,
    };
  }

  /** A thread's true root, without its replies. Undefined while the thread is provisional. */
  async getThreadRoot(
    request: InSession & { readonly key: string },
    options?: CallOptions,
  ): Promise<BoardPost | undefined> {
    return (await this.#connection.unary(rpc.getThread, { ...request, pageSize: 1 }, options)).thread?.root;
  }

  /** The posts in the record, those that have left the view included: all, or the first `limit`. */
  listPosts(request: PostsRequest = {}, options?: CallOptions): Listing<BoardPost> {
    return listing((turn) => pageOfPosts(this.#connection, { ...request, ...turn }, options));
  }

  /** With `withAgents`, a watch also yields an `agents` event whenever agents, claims and tasks should be listed again. */
  watch(
    request: Filtered<wire.WatchRequest> & { readonly withAgents: boolean },
    options?: CallOptions,
  ): AsyncGenerator<BoardEvent | AgentsEvent, void>;
  /**
   * The roster and the posts so far, `caught_up`, then live events. No post is yielded twice. When a live-only board
   * restarts, it throws HISTORY_CHANGED if it was given `afterOrdinal` or has seen over 10,000 unstored posts.
   */
  watch(
    request?: Omit<Filtered<wire.WatchRequest>, "withAgents">,
    options?: CallOptions,
  ): AsyncGenerator<BoardEvent, void>;
  async *watch(
    request: Filtered<wire.WatchRequest> = {},
    options?: CallOptions,
  ): AsyncGenerator<BoardEvent | AgentsEvent, void> {
    const position = new WatchPosition(request);
    const resumed = (): object => ({ ...request, ...position.resume() });
    const lifetime = this.#connection.lifetime(options);
    try {
      for await (const frame of this.#connection.follow(rpc.watch, resumed, lifetime)) {
        for (const event of position.eventsOf(decode(rpc.watch.output, frame))) {
          lifetime.signal.throwIfAborted();
          yield event;
        }
      }
    } catch (error) {
      if (!this.#connection.isClosing(error)) throw error;
    } finally {
      lifetime.release();
    }
  }

  /** Follows `nextPageToken` with the newest post so far as the landmark, so that all pages are of one history. */
  #threadPages<Out extends DescMessage, Item extends Thread>(
    method: Method<Out>,
    request: { readonly landmark?: BoardLandmark },
    options: CallOptions | undefined,
    threadsOf: (page: Response<Out>) => Item[],
  ): Listing<Item> {
    let landmark = request?.landmark;
    return listing(async (turn) => {
      const next = turn.pageToken ? { ...request, ...turn, landmark } : request;
      const page = await this.#connection.unary<Out>(method, next, options);
      const items = threadsOf(page);
      for (const post of items.flatMap(({ root, replies }) => [root, replies.at(-1)])) {
        if (post && post.ordinal > (landmark?.ordinal ?? 0)) landmark = landmarkOfPost(post);
      }
      return { items, nextPageToken: (page as { nextPageToken?: string }).nextPageToken ?? "" };
    });
  }
}
