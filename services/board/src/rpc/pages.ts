import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import { Refusal } from "@postroom/shared/refusal";
import { compareText, quote } from "@postroom/shared/text";
import { type BoardConf, WIRE_OVERHEAD_BYTES } from "../conf.js";
import { matcherOf } from "../model/filter.js";
import type { Post } from "../model/post.js";
import { Quota } from "../model/quota.js";
import { postsOf, type Thread } from "../model/thread-order.js";
import type { Session } from "../session/session.js";
import { ordinalWithin, wireBytes, wirePost } from "./wire.js";

export function threadsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListThreadsRequest,
): Init<typeof wire.ListThreadsResponseSchema> {
  const list = `threads ${session.name} ${request.newestFirst}`;
  const matches = request.filter && matcherOf(request.filter);
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const page = { threads: [] as Init<typeof wire.ThreadSchema>[], incomplete: !session.recordRead };
  for (const thread of session.board.view.threads(request.newestFirst, positionIn(list, request.pageToken))) {
    if (matches && !postsOf(thread).some(matches)) continue;
    const replies = repliesThatFit(conf, thread, 0, conf.page_size_max);
    const bytes = replies.reduce((sum, reply) => sum + wireBytes(reply), bytesBeforeReplies(thread));
    if (!quota.take(bytes)) return { ...page, nextPageToken: pageToken(list, String(thread.position)) };
    page.threads.push(wireThread(thread, replies));
  }
  return page;
}

export function threadPage(
  conf: BoardConf,
  session: Session,
  request: wire.GetThreadRequest,
): Init<typeof wire.GetThreadResponseSchema> {
  const { key } = request;
  const list = `replies ${session.name} ${key}`;
  const after = positionIn(list, request.pageToken) ?? 0;
  const thread = session.board.view.thread(key);
  if (!thread)
    throw new Refusal("THREAD_NOT_FOUND", `the view has no thread ${quote(key)}`, {
      key: key.slice(0, conf.field_bytes_max),
    });
  const start = thread.replies.findLastIndex(({ ordinal }) => ordinal <= after) + 1;
  const replies = repliesThatFit(conf, thread, start, pageSize(request.pageSize, conf));
  const page = wireThread(thread, replies);
  return {
    thread: page,
    nextPageToken: page.truncated ? pageToken(list, String(replies.at(-1)?.ordinal)) : "",
  };
}

export async function postsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListPostsRequest,
  signal: AbortSignal,
): Promise<Init<typeof wire.ListPostsResponseSchema>> {
  const matches = matcherOf(request.filter);
  const quota = new Quota(pageSize(request.limit, conf), conf.page_bytes_max);
  const posts: Init<typeof wire.BoardPostSchema>[] = [];
  for await (const run of session.postsAfter(ordinalWithin(request.afterOrdinal, session.board.head))) {
    signal.throwIfAborted();
    for (const post of run.filter(matches)) {
      if (!quota.take(wireBytes(post))) return { posts, hasMore: true };
      posts.push(wirePost(post));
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

function positionIn(list: string, token: string): number | undefined {
  const position = pagePosition(list, token);
  return position === undefined ? undefined : Number(position);
}

function bytesBeforeReplies({ root, key }: Thread): number {
  return (root ? wireBytes(root) : 0) + Buffer.byteLength(key) + WIRE_OVERHEAD_BYTES;
}

function repliesThatFit(conf: BoardConf, thread: Thread, start: number, count: number): Post[] {
  return new Quota(count, conf.page_bytes_max - bytesBeforeReplies(thread)).takeFrom(
    thread.replies,
    start,
    wireBytes,
  );
}

function wireThread({ key, root, replies }: Thread, shown: readonly Post[]): Init<typeof wire.ThreadSchema> {
  return {
    key,
    standalone: key === "",
    provisional: !root,
    root: root && wirePost(root, true),
    replies: shown.map((reply) => wirePost(reply, false)),
    truncated: shown.length > 0 && shown.at(-1) !== replies.at(-1),
    replyCount: BigInt(replies.length),
  };
}
