import type { Post, PostFilter } from "@postroom/web/protocol/posts";

export type Matcher = (post: Post) => boolean;

/** The words of a search, and its phrases in double quotes. */
export function wordsOf(search: string): string[] {
  return Array.from(search.matchAll(/"([^"]+)"|\S+/g), ([word, phrase]) => phrase ?? word);
}

/** Chooses the posts that a tab holds as the board's own filter chooses stored ones. */
export function matcherOf({ withPaneId, kind, threadId, search = "" }: PostFilter): Matcher {
  const words = wordsOf(search).map(fold);
  // Posts wait through many frames, and folding their text each time would be slow.
  const verdicts = new WeakMap<Post, boolean>();
  const hasWords = (post: Post): boolean => {
    if (!verdicts.has(post)) {
      const searched = fold(`${post.text}\n${post.persona}\n${post.paneId}`);
      verdicts.set(
        post,
        words.every((word) => searched.includes(word) || word === `#${post.ordinal}`),
      );
    }
    return verdicts.get(post) === true;
  };
  return (post) =>
    (!withPaneId || [post.paneId, post.toPaneId, ...post.toPaneIds].includes(withPaneId)) &&
    (!kind || post.kind === kind) &&
    (!threadId || post.threadId === threadId) &&
    (words.length === 0 || hasWords(post));
}

function fold(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .toUpperCase()
    .replace(/I\u0307+/g, "I")
    .normalize("NFC");
}
