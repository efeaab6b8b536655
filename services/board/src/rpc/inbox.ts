import type { GetInboxRequest, GetInboxResponseSchema } from "@postroom/contracts/board";
import { pageSize } from "@postroom/server/paging";
import type { Frame } from "@postroom/server/rpc/frame";
import type { Call } from "@postroom/server/rpc/handlers";
import type { BoardConf } from "../conf.js";
import type { Board } from "../model/board.js";
import { Quota } from "../model/quota.js";
import type { Session } from "../session/session.js";
import { matchingPosts } from "./pages.js";
import { checkAgentsKnown } from "./session-calls.js";
import { agentOf, type WaitingCalls } from "./waiting-calls.js";
import { wirePost } from "./wire.js";

export async function answerInbox(
  conf: BoardConf,
  waits: WaitingCalls,
  session: Session,
  request: GetInboxRequest,
  call: Call<typeof GetInboxResponseSchema>,
): Promise<Frame> {
  checkAgentsKnown(session);
  const { paneId } = request;
  const { signal } = call;
  const isSeen = call.grant.allows("write") && !request.peek;
  if (isSeen) session.see(paneId);
  const waitMs = Math.min(request.waitMs, conf.inbox_wait_ms_max);
  const leftMs = (): number =>
    firstUnread(session.board, request, 1).length > 0 ? 0 : Number.POSITIVE_INFINITY;
  await waits.wait(session, { paneId, waitMs, signal, isSeen, leftMs });
  return call.page(async () => {
    const { board } = session;
    const agent = agentOf(board, paneId);
    const limit = pageSize(request.limit, conf);
    const unread = board.posts.index.inboxes.count(agent, agent.readOrdinal);
    const ordinals = firstUnread(board, request, limit + 1);
    const quota = new Quota(limit, conf.page_bytes_max);
    const { posts, stoppedAt } = await matchingPosts(session.posts.at(ordinals), () => true, quota, signal);
    return {
      posts: posts.map((post) => wirePost(post)),
      hasMore: stoppedAt !== undefined || ordinals.length > limit,
      unread: BigInt(unread),
      readOrdinal: BigInt(agent.readOrdinal),
    };
  });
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
