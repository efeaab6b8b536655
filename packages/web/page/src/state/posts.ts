import type { Post } from "@postroom/web/protocol/posts";

/** A thread as far as some posts show it, or one post by itself. */
export interface Entry {
  readonly key: string;
  readonly threadId: string;
  readonly root: Post | undefined;
  /** Oldest first. */
  readonly replies: readonly Post[];
  readonly latest: Post;
}

/** Groups posts, given oldest first, into threads, the one with the latest post first. */
export function threadsOf(
  posts: readonly Post[],
  knownRoots: ReadonlyMap<string, Post | undefined>,
): Entry[] {
  const threads = new Map<string, [Post, ...Post[]]>();
  for (const post of posts.toReversed()) {
    const key = post.threadId ? `thread ${post.threadId}` : `post ${post.ordinal}`;
    const thread = threads.get(key);
    if (thread) thread.push(post);
    else threads.set(key, [post]);
  }
  return Array.from(threads, ([key, newestFirst]) => {
    const [latest] = newestFirst;
    const { threadId } = latest;
    const root = threadId ? (knownRoots.get(threadId) ?? newestFirst.findLast((post) => post.root)) : latest;
    const replies = newestFirst.filter(({ ordinal }) => ordinal !== root?.ordinal).reverse();
    return { key, threadId, root, replies, latest };
  });
}

/** Each post by itself, newest first. */
export function singlesOf(posts: readonly Post[]): Entry[] {
  return posts
    .map((post) => ({
      key: `post ${post.ordinal}`,
      threadId: post.threadId,
      root: post,
      replies: [],
      latest: post,
    }))
    .reverse();
}

/** The newest posts that fit the limits, and always one. Posts are oldest first. */
export function newestWithin(posts: readonly Post[], postsMax: number, bytesMax: number): readonly Post[] {
  let start = posts.length;
  for (let bytes = 0; start > 0 && posts.length - start < postsMax && bytes < bytesMax; ) {
    bytes += posts[--start]?.text.length ?? 0;
  }
  return start === 0 ? posts : posts.slice(start);
}

export function postsAfter(posts: readonly Post[], ordinal: number): readonly Post[] {
  return posts.slice(posts.findLastIndex((post) => post.ordinal <= ordinal) + 1);
}
