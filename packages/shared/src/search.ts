// The rule of a search for posts. The board applies it to its record, and the page to the posts that a tab holds.

import { fold } from "./fold.js";

interface Searched {
  readonly ordinal: number;
  readonly paneId: string;
  readonly persona: string;
  readonly text: string;
}

/** The words of a search, and its phrases in double quotes. "@ann" is "ann". */
export function wordsOf(search: string): string[] {
  return Array.from(
    search.matchAll(/"([^"]+)"|\S+/g),
    ([word, phrase]) => phrase ?? word.replace(/^@(?=.)/, ""),
  );
}

/** The words must be folded. */
export function hasWords({ text, persona, paneId, ordinal }: Searched, words: readonly string[]): boolean {
  const searched = fold(`${text}\n${persona}\n${paneId}`);
  return words.every((word) => searched.includes(word) || word === `#${ordinal}`);
}
