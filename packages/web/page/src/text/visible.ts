/** These have no shape, but emoji and many scripts need them. */
const JOINER = String.raw`[\u061c\u200c-\u200f\ufe0e\ufe0f]`;
const HIDDEN = [
  String.raw`[^\P{Cc}\t\n]|[\p{Cs}\u2028\u2029]`,
  String.raw`(?!${JOINER})\p{Default_Ignorable_Code_Point}`,
  // With no such script or emoji beside it, a joiner can only disguise.
  String.raw`(?<![^\p{ASCII}\p{Default_Ignorable_Code_Point}]\ufe0f?)${JOINER}(?![^\p{ASCII}\p{Default_Ignorable_Code_Point}])`,
  // More accents than any script puts on a letter would be drawn over the lines around.
  String.raw`\p{M}(?<=\p{M}{5})`,
].join("|");
const IN_PROSE = new RegExp(HIDDEN, "gu");
const IN_NAMES = new RegExp(String.raw`[\t\n\u061c\u200e\u200f]|${HIDDEN}`, "gu");
const PRINTABLE_ASCII = /^[ -~]*$/;

/** Anyone's text, with the characters that have no shape or could disguise it written as their numbers. */
export function visible(text: string): string {
  return PRINTABLE_ASCII.test(text) ? text : text.replaceAll("\r\n", "\n").replace(IN_PROSE, escaped);
}

export function hasHidden(text: string): boolean {
  return visible(text) !== text.replaceAll("\r\n", "\n");
}

/** As `visible`, on one line. */
export function visibleName(name: string): string {
  return PRINTABLE_ASCII.test(name) ? name : name.replace(IN_NAMES, escaped);
}

export function escaped(char: string): string {
  const digits = (char.codePointAt(0) ?? 0).toString(16).padStart(4, "0");
  return digits.length > 4 ? `\\u{${digits}}` : `\\u${digits}`;
}
