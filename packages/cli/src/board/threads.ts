import type { BoardPost, Thread } from "@postroom/client";

export type WholeThread = Omit<Thread, "truncated" | "replyCount">;

/** Groups posts by thread, each at the place of its root. A later post that arrived as a root too is a reply. */
export function threadsOf(posts: readonly BoardPost[]): WholeThread[] {
  const threads = new Map<string | BoardPost, WholeThread>();
  for (const post of posts) {
    const key = post.threadKey;
    const id = key || post;
    const thread = threads.get(id) ?? { key, standalone: !key, provisional: true, replies: [] };
    if (post.root && !thread.root) {
      // A provisional thread moves to the place of its root.
      threads.delete(id);
      threads.set(id, { ...thread, provisional: false, root: post });
    } else {
      thread.replies.push({ ...post, root: false });
      threads.set(id, thread);
    }
  }
  return [...threads.values()];
}

/** The thread with the latest post comes last. */
export function byActivity(threads: readonly WholeThread[]): WholeThread[] {
  const latest = ({ root, replies }: WholeThread): number =>
    Math.max(root?.ordinal ?? 0, replies.at(-1)?.ordinal ?? 0);
  return threads.toSorted((a, b) => latest(a) - latest(b));
}
