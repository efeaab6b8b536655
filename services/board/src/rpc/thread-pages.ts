import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { type BoardConf, WIRE_OVERHEAD_BYTES } from "../conf.js";
import type { Post } from "../model/post.js";
import { type Matcher, matcherOf } from "../model/posts/filter.js";
import {
  type ListedThread,
  outlinesIn,
  threadsByActivity,
  threadsInView,
  wholeThread,
} from "../model/posts/listing.js";
import type { Outline } from "../model/posts/outline.js";
import { Quota } from "../model/quota.js";
import { Pace } from "../session/pace.js";
import type { Session } from "../session/session.js";
import { outlineWireBytes, wirePost } from "./wire.js";

/** A thread with those of its replies that a page has room for. */
interface Excerpt {
  readonly thread: ListedThread;
  readonly replies: readonly Outline[];
  readonly truncated: boolean;
  readonly bytes: number;
}

export async function threadsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListThreadsRequest,
  signal: AbortSignal,
): Promise<Init<typeof wire.ListThreadsResponseSchema>> {
  const { byActivity, newestFirst, filter } = request;
  const { posts } = session.board;
  const list = `threads ${session.name} ${byActivity ? "activity" : newestFirst}`;
  const [from, asOf = posts.newest] = numbersIn(list, request.pageToken);
  const threads = byActivity
    ? threadsByActivity(posts, conf.max_posts, asOf, from)
    : threadsInView(posts, newestFirst, from);
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const excerpts: Excerpt[] = [];
  let nextPageToken = "";
  for await (const thread of filter ? matching(session, threads, matcherOf(filter), signal) : threads) {
    const excerpt = excerptOf(conf, thread, conf.page_size_max);
    if (!quota.take(excerpt.bytes)) {
      nextPageToken = pageToken(list, byActivity ? `${thread.position} ${asOf}` : String(thread.position));
      break;
    }
    excerpts.push(excerpt);
  }
  const read = await wireThreads(session, excerpts);
  return {
    threads: read.filter(({ root, replies }) => root || replies?.length),
    nextPageToken,
    incomplete: !session.isWhole,
  };
}

export async function threadPage(
  conf: BoardConf,
  session: Session,
  request: wire.GetThreadRequest,
): Promise<Init<typeof wire.GetThreadResponseSchema>> {
  const { key } = request;
  const list = `replies ${session.name} ${key}`;
  const [after = 0] = numbersIn(list, request.pageToken);
  const thread = wholeThread(session.board.posts, key, after);
  if (!thread) {
    const metadata = { key: key.slice(0, conf.field_bytes_max) };
    throw new Refusal("THREAD_NOT_FOUND", `the session has no thread ${quote(key)}`, metadata);
  }
  const excerpt = excerptOf(conf, thread, pageSize(request.pageSize, conf));
  return {
    thread: (await wireThreads(session, [excerpt]))[0],
    nextPageToken: excerpt.truncated ? pageToken(list, String(excerpt.replies.at(-1)?.ordinal)) : "",
  };
}

function numbersIn(list: string, token: string): number[] {
  return pagePosition(list, token)?.split(" ").map(Number) ?? [];
}

/** The threads that have a matching post. Their posts are read together, so small threads share a read. */
async function* matching(
  session: Session,
  threads: Iterable<ListedThread>,
  matches: Matcher,
  signal: AbortSignal,
): AsyncGenerator<ListedThread> {
  const unread = new Map<number, ListedThread>();
  const pace = new Pace();
  let matched: ListedThread | undefined;
  function* outlines(): Generator<Outline> {
    for (const thread of threads) {
      for (const outline of outlinesIn(thread)) {
        if (thread === matched) break;
        unread.set(outline.ordinal, thread);
        yield outline;
      }
    }
  }
  for await (const posts of session.posts.of(outlines())) {
    signal.throwIfAborted();
    for (const post of posts) {
      if (pace.isDue) await pace.rest();
      const thread = unread.get(post.ordinal);
      unread.delete(post.ordinal);
      if (!thread || thread === matched || !matches(post)) continue;
      matched = thread;
      yield thread;
    }
  }
}

function excerptOf(conf: BoardConf, thread: ListedThread, count: number): Excerpt {
  const { root, key } = thread;
  let bytes = (root ? outlineWireBytes(root) : 0) + Buffer.byteLength(key) + WIRE_OVERHEAD_BYTES;
  const quota = new Quota(count, conf.page_bytes_max - bytes);
  const replies: Outline[] = [];
  for (const reply of thread.replies()) {
    const size = outlineWireBytes(reply);
    if (!quota.take(size)) return { thread, replies, truncated: true, bytes };
    replies.push(reply);
    bytes += size;
  }
  return { thread, replies, truncated: false, bytes };
}

async function wireThreads(
  session: Session,
  excerpts: readonly Excerpt[],
): Promise<Array<Init<typeof wire.ThreadSchema>>> {
  const outlines = excerpts.flatMap(({ thread: { root }, replies }) => (root ? [root, ...replies] : replies));
  const read = new Map<number, Post>();
  const pace = new Pace();
  for await (const posts of session.posts.of(outlines)) {
    for (const post of posts) read.set(post.ordinal, post);
    if (pace.isDue) await pace.rest();
  }
  return excerpts.map(({ thread, replies, truncated }) => {
    const root = thread.root && read.get(thread.root.ordinal);
    return {
      key: thread.key,
      standalone: thread.key === "",
      provisional: !root,
      root: root && wirePost(root, true),
      replies: replies
        .flatMap(({ ordinal }) => read.get(ordinal) ?? [])
        .sort((a, b) => a.ordinal - b.ordinal)
        .map((reply) => wirePost(reply, false)),
      truncated,
      replyCount: BigInt(thread.replyCount),
    };
  });
}
