import { hash, randomUUID } from "node:crypto";
import type { DescMessage } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { BoardService } from "@postroom/contracts/board";
import { invalidField, isRefusal } from "@postroom/shared/refusal";
import { requireKnown } from "../arguments.js";
import { mayHaveLanded } from "../errors.js";
import { type Listing, listing } from "../listing.js";
import type { CallOptions, ClientOptions } from "../options.js";
import { passedOn, ROSTER_ENTRY, THREAD } from "../passed-on.js";
import { decode, type Plain, type Request } from "../plain.js";
import { Connection, type Method, type Response } from "../transport/connection.js";
import { download, upload } from "../transport/transfer.js";
import { awaitInbox } from "./await-inbox.js";
import { type PostsRequest, pageOfPosts } from "./post-pages.js";
import type {
  Agent,
  AgentsEvent,
  BoardEvent,
  BoardLandmark,
  BoardPost,
  Claim,
  Filtered,
  InSession,
  Need,
  NewPost,
  PaneInbox,
  Posted,
  RecordedEvent,
  RosterEntry,
  SessionImport,
  Stats,
  Thread,
} from "./types.js";
import { landmarkOfPost, WatchPosition } from "./watch-position.js";

const rpc = BoardService.method;

/** A client of the board. It connects on first use, and reconnects, fails over and retries by itself. */
export class BoardClient {
  readonly #connection: Connection;

  constructor(options: ClientOptions) {
    this.#connection = new Connection(options);
  }

  /**
   * Adds a post. Every retry carries the same idempotency key, so it is stored once. If a post is given a
   * `ts` and no key, posting it again with that `ts` is a retry too.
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

  /** Puts a pane on the roster. */
  register(
    request: Request<wire.RegisterRequest, "paneId">,
    options?: CallOptions,
  ): Promise<Plain<wire.RegisterResponse>> {
    return this.#connection.unary(
      rpc.register,
      { ...passedOn(request, ROSTER_ENTRY), ts: request?.ts ?? Date.now() },
      options,
    );
  }

  /** Removes every pane that is not listed. An empty list removes nobody. */
  retainRoster(
    request: Request<wire.RetainRosterRequest, "livePaneIds">,
    options?: CallOptions,
  ): Promise<Plain<wire.RetainRosterResponse>> {
    return this.#connection.unary(rpc.retainRoster, request, options);
  }

  async getRoster(request: InSession = {}, options?: CallOptions): Promise<RosterEntry[]> {
    return (await this.#connection.unary(rpc.getRoster, request, options)).roster;
  }

  async getStats(request: InSession = {}, options?: CallOptions): Promise<Stats> {
    return (await this.#connection.unary(rpc.getStats, request, options)).stats as Stats;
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

  /** Says what a pane is doing. Saying the same again only counts as being seen. */
  setStatus(
    request: Request<wire.SetStatusRequest, "paneId" | "state">,
    options?: CallOptions,
  ): Promise<Plain<wire.SetStatusResponse>> {
    return this.#connection.unary(rpc.setStatus, request, options);
  }

  /** The agents by pane id. Each has `nowMs`, the server's clock, against which to tell ages. */
  listAgents(
    request: Request<wire.ListAgentsRequest> = {},
    options?: CallOptions,
  ): Listing<Agent & { nowMs: number }> {
    return this.#connection.list(rpc.listAgents, request, options, ({ agents, nowMs }) =>
      agents.map((agent) => ({ ...agent, nowMs })),
    );
  }

  /**
   * A pane's oldest unread posts. If there are none it waits up to `waitMs`, which may be `Infinity`, and
   * carries on across restarts of the board. The client's `timeoutMs` starts when the wait is over.
   */
  getInbox(request: Request<wire.GetInboxRequest, "paneId">, options?: CallOptions): Promise<PaneInbox> {
    return awaitInbox(this.#connection, request, options);
  }

  /** Marks a pane's inbox read up to and including an ordinal. The mark never moves back. */
  markRead(
    request: Request<wire.MarkReadRequest, "paneId" | "ordinal">,
    options?: CallOptions,
  ): Promise<Plain<wire.MarkReadResponse>> {
    return this.#connection.unary(rpc.markRead, request, options);
  }

  /** Tells the board what has happened in an agent program, and gives the pane that it is of. */
  report(
    request: Request<wire.ReportRequest, "event">,
    options?: CallOptions,
  ): Promise<Plain<wire.ReportResponse>> {
    return this.#connection.unary(rpc.report, request, options);
  }

  /** Waits once, for up to `waitMs`, until a pane should be woken. The client's `timeoutMs` starts after that. */
  awaitWake(
    request: Request<wire.AwaitWakeRequest, "paneId" | "waiter">,
    options?: CallOptions,
  ): Promise<Plain<wire.AwaitWakeResponse>> {
    const timeoutMs = (Number(request?.waitMs) || 0) + this.#connection.settings.timeoutMs;
    return this.#connection.unary(rpc.awaitWake, request, { timeoutMs, ...options });
  }

  /** The open questions, oldest first. Each has `forgotten` if older ones have given way to questions_max. */
  listQuestions(
    request: Request<wire.ListQuestionsRequest> = {},
    options?: CallOptions,
  ): Listing<BoardPost & { forgotten?: number }> {
    return this.#connection.list(rpc.listQuestions, request, options, ({ questions, forgotten }) =>
      forgotten > 0 ? questions.map((question) => ({ ...question, forgotten })) : questions,
    );
  }

  /** What needs a person, the longest waiting first. Each has `nowMs`, the server's clock. */
  listNeeds(
    request: Request<wire.ListNeedsRequest> = {},
    options?: CallOptions,
  ): Listing<Need & { nowMs: number }> {
    return this.#connection.list(rpc.listNeeds, request, options, ({ needs, nowMs }) =>
      needs.map((need) => ({ ...need, nowMs })),
    );
  }

  /** Changes of state and of claims, oldest first. The first is `incomplete` if earlier ones may have expired. */
  listEvents(
    request: Request<wire.ListEventsRequest> = {},
    options?: CallOptions,
  ): Listing<RecordedEvent & { incomplete?: true }> {
    return this.#connection.list(rpc.listEvents, request, options, ({ events, incomplete }) =>
      events.map((event, place) => (incomplete && place === 0 ? { ...event, incomplete } : event)),
    );
  }

  /** Takes or renews an exclusive lease on a name. Throws CLAIM_HELD if another pane has it. */
  async claim(request: Request<wire.ClaimRequest, "paneId" | "name">, options?: CallOptions): Promise<Claim> {
    return (await this.#connection.unary(rpc.claim, request, options)).claim as Claim;
  }

  /** Ends a pane's own claim. Throws CLAIM_HELD if another pane has it. */
  async release(
    request: Request<wire.ReleaseRequest, "paneId" | "name">,
    options?: CallOptions,
  ): Promise<Plain<wire.ReleaseResponse>> {
    let unsure = false;
    try {
      return await this.#connection.unary(rpc.release, request, options, (error) => {
        unsure ||= mayHaveLanded(error);
      });
    } catch (error) {
      // An attempt whose answer was lost has freed the name, and another pane has taken it since.
      if (unsure && isRefusal(error, "CLAIM_HELD")) return { released: true };
      throw error;
    }
  }

  /** The claims that have not expired, by name. Each has `nowMs`, the server's clock. */
  listClaims(
    request: Request<wire.ListClaimsRequest> = {},
    options?: CallOptions,
  ): Listing<Claim & { nowMs: number }> {
    return this.#connection.list(rpc.listClaims, request, options, ({ claims, nowMs }) =>
      claims.map((claim) => ({ ...claim, nowMs })),
    );
  }

  /** Deletes a session with all that it holds. */
  deleteSession(request: InSession, options?: CallOptions): Promise<Plain<wire.DeleteSessionResponse>> {
    return this.#connection.unary(rpc.deleteSession, request, options);
  }

  /** A session as JSON lines, in pieces. A break after the first piece is thrown, not retried. */
  async *exportSession(request: InSession = {}, options?: CallOptions): AsyncGenerator<Uint8Array, void> {
    for await (const { chunk } of download(this.#connection, rpc.exportSession, request, options))
      yield chunk;
  }

  /** Creates a session from an export, whole or not at all. A break on the way is thrown, not retried. */
  async importSession(
    request: SessionImport,
    options?: CallOptions,
  ): Promise<Plain<wire.ImportSessionResponse>> {
    requireKnown("request", request, ["session", "chunks"]);
    const { session, chunks } = request;
    const probe = () => this.getStats({ session }, options);
    return upload(this.#connection, rpc.importSession, { first: { session }, chunks, probe }, options);
  }

  listSessions(request: Request<wire.ListSessionsRequest> = {}, options?: CallOptions): Listing<string> {
    return this.#connection.list(rpc.listSessions, request, options, (page) => page.sessions);
  }

  /** With `withAgents`, a watch also yields an `agents` event whenever agents and claims should be listed again. */
  watch(
    request: Filtered<wire.WatchRequest> & { readonly withAgents: boolean },
    options?: CallOptions,
  ): AsyncGenerator<BoardEvent | AgentsEvent, void>;
  /** The roster and the posts so far, `caught_up`, then live events. No post is yielded twice. */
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

  /** Ends the watches, and fails every other call still in progress. */
  async close(): Promise<void> {
    this.#connection.close();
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
