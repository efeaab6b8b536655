import { fold } from "@postroom/shared/fold";
import { invalidField } from "@postroom/shared/refusal";
import { hasWords, wordsOf } from "@postroom/shared/search";
import type { Post } from "../post.js";

const WORDS_MAX = 32;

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
  readonly search: string;
  readonly withPaneId: string;
}

export type Matcher = (post: Post) => boolean;

export function matcherOf(filter: Filter | undefined): Matcher {
  if (!filter) return () => true;
  const { paneId, toPaneId, withPaneId, kind, threadId, sinceMs, untilMs } = filter;
  const [text, persona, toPersona] = [fold(filter.text), fold(filter.persona), fold(filter.toPersona)];
  const words = wordsOf(filter.search).map(fold);
  if (words.length > WORDS_MAX) throw invalidField("filter.search", `has more than ${WORDS_MAX} words`);
  return (post) =>
    (!paneId || post.paneId === paneId) &&
    (!toPaneId || isFor(post, toPaneId)) &&
    (!withPaneId || post.paneId === withPaneId || isFor(post, withPaneId)) &&
    (!kind || post.kind === kind) &&
    (!threadId || post.threadId === threadId) &&
    (!sinceMs || post.arrivedMs >= sinceMs) &&
    (!untilMs || post.arrivedMs < untilMs) &&
    (!persona || fold(post.persona) === persona) &&
    (!toPersona ||
      fold(post.toPersona) === toPersona ||
      post.toPaneIds.some((id) => fold(id) === toPersona)) &&
    (!text || fold(post.text).includes(text)) &&
    (words.length === 0 || hasWords(post, words));
}

function isFor(post: Post, paneId: string): boolean {
  return post.toPaneId === paneId || post.toPaneIds.includes(paneId);
}
