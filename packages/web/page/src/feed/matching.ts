import { fold } from "@postroom/shared/fold";
import { hasWords, wordsOf } from "@postroom/shared/search";
import type { Post, PostFilter } from "@postroom/web/protocol/posts";

export type Matcher = (post: Post) => boolean;

/** Chooses the posts that a tab holds as the board's own filter chooses stored ones. */
export function matcherOf({ withPaneId, kind, threadId, search = "" }: PostFilter): Matcher {
  const words = wordsOf(search).map(fold);
  // Posts wait through many frames, and folding their text each time would be slow.
  const verdicts = new WeakMap<Post, boolean>();
  const isFound = (post: Post): boolean => {
    if (!verdicts.has(post)) verdicts.set(post, hasWords(post, words));
    return verdicts.get(post) === true;
  };
  return (post) =>
    (!withPaneId || [post.paneId, post.toPaneId, ...post.toPaneIds].includes(withPaneId)) &&
    (!kind || post.kind === kind) &&
    (!threadId || post.threadId === threadId) &&
    (words.length === 0 || isFound(post));
}
