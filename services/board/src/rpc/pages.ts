import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import { compareText } from "@postroom/shared/text";
import { type BoardConf, WIRE_OVERHEAD_BYTES } from "../conf.js";
import type { Post } from "../model/post.js";
import { type Matcher, matcherOf } from "../model/posts/filter.js";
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
  const after = ordinalWithin(request.afterOrdinal, session.board.head);
  const before = Number(request.beforeOrdinal) || Number.POSITIVE_INFINITY;
  const runs = request.newestFirst
    ? session.posts.before(before, after)
    : endingBefore(before, session.posts.after(after));
  const quota = new Quota(pageSize(request.limit, conf), conf.page_bytes_max);
  const { posts, stoppedAt } = await matchingPosts(runs, matcherOf(request.filter), quota, signal);
  return { posts: posts.map((post) => wirePost(post)), hasMore: stoppedAt !== undefined };
}

async function* endingBefore(
  ordinal: number,
  runs: AsyncIterable<readonly Post[]>,
): AsyncGenerator<readonly Post[]> {
  for await (const run of runs) {
    const kept = run.filter((post) => post.ordinal < ordinal);
    yield kept;
    if (kept.length < run.length) return;
  }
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

/** One page of items that are sorted by name. `textsOf` gives an item's name, and then its other strings. */
export function namedPage<Item>(
  conf: BoardConf,
  list: string,
  request: { readonly pageSize: number; readonly pageToken: string },
  all: readonly Item[],
  textsOf: (item: Item) => [string, ...string[]],
): { items: Item[]; nextPageToken: string } {
  const after = pagePosition(list, request.pageToken) ?? "";
  const rest = all.filter((item) => compareText(textsOf(item)[0], after) > 0);
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const items = quota.takeFrom(
    rest,
    0,
    (item) => Buffer.byteLength(textsOf(item).join("")) + WIRE_OVERHEAD_BYTES,
  );
  const isLast = items.length === rest.length;
  return { items, nextPageToken: isLast ? "" : pageToken(list, textsOf(items.at(-1) as Item)[0]) };
}
