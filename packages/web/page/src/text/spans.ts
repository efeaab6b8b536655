// Markdown within a line. A span only styles its stretch, signs included, so a wrong guess hides nothing.

/** A part of a text, by its offsets. */
export interface Stretch {
  readonly from: number;
  readonly to: number;
}

export interface Span extends Stretch {
  readonly type: "code" | "bold" | "link";
  /** The length of the sign at each end. */
  readonly sign: number;
}

export const CODE_SPAN = "(?<!`)(?<ticks>`{1,3})(?!`).{1,500}?(?<!`)\\k<ticks>(?!`)";
/** Not as in a glob or a power. */
const BOLD = String.raw`(?<![\w*/\\])\*\*(?![\s*/.,])[^*\n]{1,500}(?<![\s/])\*\*(?![\w*/])`;
/** An address takes brackets only in pairs, and leaves a sentence its punctuation. */
const IN_LINK = String.raw`[^\s<>"\x60()[\]\\\p{C}\p{Default_Ignorable_Code_Point}\u3001\u3002\uff0c]`;
const LINK = String.raw`\b(?:https?://|mailto:)(?:${IN_LINK}|\(${IN_LINK}*\)|\[${IN_LINK}*\]){1,2000}(?<![.,;:!?'*])`;
const SPANS = new RegExp(`${CODE_SPAN}|(?<bold>${BOLD})|${LINK}`, "giu");

/** In order. Those inside a bold span are found by asking for its inside. */
export function* spansOf(text: string, { from, to }: Stretch): Generator<Span> {
  for (const { 0: found, index, groups } of text.slice(from, to).matchAll(SPANS)) {
    const stretch = { from: from + index, to: from + index + found.length };
    if (groups?.ticks) yield { ...stretch, type: "code", sign: groups.ticks.length };
    else if (groups?.bold) yield { ...stretch, type: "bold", sign: 2 };
    else yield { ...stretch, type: "link", sign: 0 };
  }
}
