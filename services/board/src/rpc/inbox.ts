import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type { GetInboxRequest, GetInboxResponseSchema } from "@postroom/contracts/board";
import { pageSize } from "@postroom/server/paging";
import type { Frame } from "@postroom/server/rpc/frame";
import type { Call } from "@postroom/server/rpc/handlers";
import { limitReached } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import { type Agent, newAgent } from "../model/agents.js";
import type { Board } from "../model/board.js";
import { Quota } from "../model/quota.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Session } from "../session/session.js";
import { matchingPosts } from "./pages.js";
import { checkNotDeleted } from "./replaced-session.js";
import { wirePost } from "./wire.js";

type InboxCall = Call<typeof GetInboxResponseSchema>;

/** A waiting pane is seen this many times in each silent_after_ms. */
const SIGHTINGS_PER_SILENCE = 4;

/** Answers GetInbox, and keeps the calls that wait within inbox_waits_max. */
export class InboxCalls {
  readonly #conf: BoardConf;
  #waiting = 0;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  async answer(session: Session, request: GetInboxRequest, call: InboxCall): Promise<Frame> {
    // Without the record, the pane's mark is unknown.
    if (!session.recordRead || session.nothingKnown) throw storeUnavailable(session.problem);
    const see = (): void => {
      if (call.grant.allows("write")) session.see(request.paneId);
    };
    see();
    if (request.waitMs > 0 && !hasUnread(session.board, request)) {
      await this.#wait(session, request, call.signal, see);
      see();
    }
    return call.page(() => this.#page(session, request, call.signal));
  }

  async #wait(
    session: Session,
    request: GetInboxRequest,
    signal: AbortSignal,
    see: () => void,
  ): Promise<void> {
    const { inbox_waits_max: limit, inbox_wait_ms_max, silent_after_ms } = this.#conf;
    if (this.#waiting >= limit)
      throw limitReached("inbox_waits_max", limit, "too many calls wait for an inbox");
    const { deletions } = session;
    const timedOut = new AbortController();
    const timer = setTimeout(() => timedOut.abort(), Math.min(request.waitMs, inbox_wait_ms_max));
    const sightings = setInterval(see, silent_after_ms / SIGHTINGS_PER_SILENCE);
    const isOver = (): boolean => session.deletions !== deletions || hasUnread(session.board, request);
    this.#waiting++;
    await session.watchBuffer.until(isOver, [signal, timedOut.signal]);
    this.#waiting--;
    clearTimeout(timer);
    clearInterval(sightings);
    signal.throwIfAborted();
    checkNotDeleted(session, deletions);
  }

  async #page(
    session: Session,
    request: GetInboxRequest,
    signal: AbortSignal,
  ): Promise<Init<typeof GetInboxResponseSchema>> {
    const { board } = session;
    const agent = agentOf(board, request.paneId);
    const limit = pageSize(request.limit, this.#conf);
    const unread = board.posts.index.inboxes.count(agent, agent.readOrdinal);
    const ordinals = firstUnread(board, request, limit + 1);
    const quota = new Quota(limit, this.#conf.page_bytes_max);
    const { posts, stoppedAt } = await matchingPosts(session.posts.at(ordinals), () => true, quota, signal);
    return {
      posts: posts.map((post) => wirePost(post)),
      hasMore: stoppedAt !== undefined || ordinals.length > limit,
      unread: BigInt(unread),
      readOrdinal: BigInt(agent.readOrdinal),
    };
  }
}

/** A pane has an inbox before it has made any call. */
function agentOf({ agents }: Board, paneId: string): Agent {
  return agents.get(paneId) ?? newAgent(paneId, 0);
}

function hasUnread(board: Board, request: GetInboxRequest): boolean {
  return firstUnread(board, request, 1).length > 0;
}

function firstUnread(
  board: Board,
  { paneId, afterOrdinal, threadId }: GetInboxRequest,
  count: number,
): number[] {
  const { index } = board.posts;
  const agent = agentOf(board, paneId);
  const thread = index.thread(threadId);
  if (threadId !== "" && !thread) return [];
  return index.inboxes.first(agent, Math.max(agent.readOrdinal, Number(afterOrdinal)), count, thread);
}
