import type { BoardPost, Stats } from "@postroom/client";
import { type OnBoard, PAGE_SIZE } from "@postroom/client/agent/lists";

/**
 * The posts in the view, and every post in the threads of the newest posts, in order of arrival. The view
 * alone may lack the very newest, since a post leaves it with its thread.
 */
export async function withNewestThreads(
  { board, session, call }: OnBoard,
  inView: readonly BoardPost[],
  stats: Stats,
): Promise<BoardPost[]> {
  const { storedPosts, evicted } = stats;
  const posts = new Map(inView.map((post) => [post.ordinal, post]));
  if (Math.max(storedPosts, stats.posts + evicted) > inView.length) {
    // Posts that arrive once the list has begun are left to the watch, which brings them in order.
    let newest: number | undefined;
    for await (const listed of board.listThreads({ session, byActivity: true, pageSize: PAGE_SIZE }, call)) {
      const { key, truncated } = listed;
      newest ??= Math.max(listed.root?.ordinal ?? 0, listed.replies.at(-1)?.ordinal ?? 0);
      const { root, replies } = truncated
        ? await board.getThread({ session, key, pageSize: PAGE_SIZE }, call)
        : listed;
      for (const post of root ? [root, ...replies] : replies) {
        if (post.ordinal <= newest) posts.set(post.ordinal, post);
      }
    }
  }
  return [...posts.values()].sort((a, b) => a.ordinal - b.ordinal);
}
