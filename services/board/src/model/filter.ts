import type { Post } from "./post.js";

/** An empty or zero field matches every post. */
export interface Filter {
  readonly paneId: string;
  readonly toPaneId: string;
  readonly kind: string;
  readonly threadId: string;
  readonly sinceMs: bigint;
  readonly untilMs: bigint;
  readonly text: string;
}

export type Matcher = (post: Post) => boolean;

export function matcherOf(filter: Filter | undefined): Matcher {
  if (!filter) return () => true;
  const { paneId, toPaneId, kind, threadId, sinceMs, untilMs } = filter;
  const text = foldCase(filter.text);
  return (post) =>
    (!paneId || post.paneId === paneId) &&
    (!toPaneId || post.toPaneId === toPaneId) &&
    (!kind || post.kind === kind) &&
    (!threadId || post.threadId === threadId) &&
    (!sinceMs || post.arrivedMs >= sinceMs) &&
    (!untilMs || post.arrivedMs < untilMs) &&
    (!text || foldCase(post.text).includes(text));
}

/** Lower case alone would keep "ß" from "SS", and a final sigma from any other. */
function foldCase(text: string): string {
  return text.toLowerCase().toUpperCase();
}
