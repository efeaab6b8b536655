import type { Post } from "./post.js";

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

/** Sorting a run of combining marks takes quadratic time, so a run longer than any script needs is broken up. */
const LONG_RUN_OF_MARKS = /[\p{M}\uff9e\uff9f]{30}/gu;
const GRAPHEME_JOINER = "\u034f";

export function matcherOf(filter: Filter | undefined): Matcher {
  if (!filter) return () => true;
  const { paneId, toPaneId, kind, threadId, sinceMs, untilMs } = filter;
  const [text, persona, toPersona] = [fold(filter.text), fold(filter.persona), fold(filter.toPersona)];
  return (post) =>
    (!paneId || post.paneId === paneId) &&
    (!toPaneId || post.toPaneId === toPaneId) &&
    (!kind || post.kind === kind) &&
    (!threadId || post.threadId === threadId) &&
    (!sinceMs || post.arrivedMs >= sinceMs) &&
    (!untilMs || post.arrivedMs < untilMs) &&
    (!persona || fold(post.persona) === persona) &&
    (!toPersona || fold(post.toPersona) === toPersona) &&
    (!text || fold(post.text).includes(text));
}

/**
 * Gives one spelling to texts that differ only in case or Unicode normal form. Lower case alone would keep
 * "ß" from "SS", and a final sigma from any other. Every i is the same, with or without its dot. The result
 * is composed, so that "e" is not found inside "é".
 */
export function fold(text: string): string {
  if (Buffer.byteLength(text) === text.length) return text.toUpperCase();
  return text
    .replace(LONG_RUN_OF_MARKS, `$&${GRAPHEME_JOINER}`)
    .normalize("NFKD")
    .toLowerCase()
    .toUpperCase()
    .replace(/I\u0307+/g, "I")
    .normalize("NFC");
}
