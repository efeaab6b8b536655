import type { BoardPost, Thread } from "@postroom/client";

export type WholeThread = Omit<Thread, "truncated" | "replyCount">;

/** Groups posts by the thread that the board put each in, and orders the threads as the board does. */
export function threadsOf(posts: readonly BoardPost[]): WholeThread[] {
  const threads = new Map<string | BoardPost, WholeThread>();
  for (const post of posts) {
    const key = post.threadKey;
    const id = key || post;
    const thread = threads.get(id) ?? { key, standalone: !key, provisional: true, replies: [] };
    if (post.root) {
      // A provisional thread moves to the place of its root.
      threads.delete(id);
      threads.set(id, { ...thread, provisional: false, root: post });
    } else {
      thread.replies.push(post);
      threads.set(id, thread);
    }
  }
  return [...threads.values()];
}
