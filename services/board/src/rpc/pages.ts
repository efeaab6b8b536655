import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import { compareText } from "@postroom/shared/text";
import { type BoardConf, WIRE_OVERHEAD_BYTES } from "../conf.js";
import { type Matcher, matcherOf } from "../model/filter.js";
import type { Post } from "../model/post.js";
import { Quota } from "../model/quota.js";
import { Pace } from "../session/pace.js";
import type { Session } from "../session/session.js";
import { ordinalWithin, wireBytes, wirePost } from "./wire.js";

export async function postsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListPostsRequest,
  signal: AbortSignal,
): Promise<Init<typeof wire.ListPostsResponseSchema>> {
  const runs = session.posts.after(ordinalWithin(request.afterOrdinal, session.board.head));
  const quota = new Quota(pageSize(request.limit, conf), conf.page_bytes_max);
  const { posts, stoppedAt } = await matchingPosts(runs, matcherOf(request.filter), quota, signal);
  return { posts: posts.map((post) => wirePost(post)), hasMore: stoppedAt !== undefined };
}

/** The matching posts that fit the quota, and the ordinal of the first that does not. */
export async function matchingPosts(
  runs: AsyncIterable<readonly Post[]>,
  matches: Matcher,
  quota: Quota,
  signal: AbortSignal,
): Promise<{ posts: Post[]; stoppedAt?: number }> {
  const posts: Post[] = [];
  const pace = new Pace();
  for await (const run of runs) {
    signal.throwIfAborted();
    for (const post of run) {
      if (pace.isDue) await pace.rest();
      if (!matches(post)) continue;
      if (!quota.take(wireBytes(post))) return { posts, stoppedAt: post.ordinal };
      posts.push(post);
    }
  }
  return { posts };
}

export function sessionsPage(
  conf: BoardConf,
  names: readonly string[],
  request: wire.ListSessionsRequest,
): Init<typeof wire.ListSessionsResponseSchema> {
  const after = pagePosition("sessions", request.pageToken) ?? "";
  const rest = names.filter((name) => compareText(name, after) > 0);
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const sessions = quota.takeFrom(rest, 0, (name) => name.length + WIRE_OVERHEAD_BYTES);
  return {
    sessions,
    nextPageToken: sessions.length < rest.length ? pageToken("sessions", sessions.at(-1) ?? "") : "",
  };
}
