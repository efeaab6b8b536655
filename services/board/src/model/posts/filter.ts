import { fold } from "../fold.js";
import type { Post } from "../post.js";

/** An empty or zero field matches every post. */
export interface Filter {
  readonly paneId: string;
  readonly toPaneId: string;
  readonly persona: string;
  readonly toPersona: string;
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
  const [text, persona, toPersona] = [fold(filter.text), fold(filter.persona), fold(filter.toPersona)];
  return (post) =>
    (!paneId || post.paneId === paneId) &&
    (!toPaneId || post.toPaneId === toPaneId || post.toPaneIds.includes(toPaneId)) &&
    (!kind || post.kind === kind) &&
    (!threadId || post.threadId === threadId) &&
    (!sinceMs || post.arrivedMs >= sinceMs) &&
    (!untilMs || post.arrivedMs < untilMs) &&
    (!persona || fold(post.persona) === persona) &&
    (!toPersona ||
      fold(post.toPersona) === toPersona ||
      post.toPaneIds.some((id) => fold(id) === toPersona)) &&
    (!text || fold(post.text).includes(text));
}
