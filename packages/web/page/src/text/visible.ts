/** Controls, line separators, and the marks that reorder the text around them. Tabs and line ends are left. */
const IN_PROSE = /[^\P{Cc}\t\n]|[\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
/** In a name, also all that has no shape, since it would make two names look like one. */
const IN_NAMES = /[\p{Cc}\p{Cs}\u2028\u2029]|(?!\u200c|\u200d|\ufe0f)\p{Default_Ignorable_Code_Point}/gu;
/** More accents than any script puts on a letter. They would be drawn over the lines around. */
const PILE_OF_MARKS = /(\p{M}{4})\p{M}+/gu;

/** Anyone's text, with the characters that could disguise it written as their numbers. */
export function visible(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(IN_PROSE, escaped).replace(PILE_OF_MARKS, "$1…");
}

export function visibleName(name: string): string {
  return name.replace(IN_NAMES, escaped).replace(PILE_OF_MARKS, "$1…");
}

function escaped(char: string): string {
  return `\\u${char.codePointAt(0)?.toString(16).padStart(4, "0")}`;
}
