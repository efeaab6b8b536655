import type { Stretch } from "./spans.js";

const MATCHES_MAX = 200;
const ASCII = /^\p{ASCII}*$/u;
const LETTERS = /\P{M}\p{M}{0,30}|\p{M}/gu;

/** Where the words stand in a text, in any letter case and normal form: in order, apart, and the first 200 of each. */
export function matchesOf(text: string, words: readonly string[]): Stretch[] {
  if (words.length === 0) return [];
  const { folded, sources } = foldOf(text);
  const found: Stretch[] = [];
  for (const word of words.map((word) => foldOf(word).folded).filter(Boolean)) {
    let at = folded.indexOf(word);
    for (let count = 0; at >= 0 && count < MATCHES_MAX; count++) {
      const end = at + word.length;
      found.push({ from: sources?.[at]?.from ?? at, to: sources?.[end - 1]?.to ?? end });
      at = folded.indexOf(word, end);
    }
  }
  const apart: Stretch[] = [];
  for (const { from, to } of found.sort((a, b) => a.from - b.from)) {
    const joined = from <= (apart.at(-1)?.to ?? -1) ? apart.pop() : undefined;
    apart.push({ from: joined?.from ?? from, to: Math.max(to, joined?.to ?? to) });
  }
  return apart;
}

/** `sources` has the letter that each unit of `folded` came from, unless their offsets are the same. */
function foldOf(text: string): { folded: string; sources?: Stretch[] } {
  if (ASCII.test(text)) return { folded: text.toUpperCase() };
  let folded = "";
  const sources: Stretch[] = [];
  for (const { 0: letter, index } of text.matchAll(LETTERS)) {
    folded += letter.normalize("NFKD").toLowerCase().toUpperCase();
    while (sources.length < folded.length) sources.push({ from: index, to: index + letter.length });
  }
  return { folded, sources };
}
