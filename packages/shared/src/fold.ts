/** Sorting a run of combining marks takes quadratic time, so a run longer than any script needs is broken up. */
const LONG_RUN_OF_MARKS = /[\p{M}\uff9e\uff9f]{30}/gu;
const BEYOND_ASCII = /[\u0080-\uffff]/;
const GRAPHEME_JOINER = "\u034f";

/**
 * Gives one spelling to texts that differ only in case or Unicode normal form. Lower case alone would keep
 * "ß" from "SS", and a final sigma from any other. Every i is the same, with or without its dot. The result
 * is composed, so that "e" is not found inside "é".
 */
export function fold(text: string): string {
  if (!BEYOND_ASCII.test(text)) return text.toUpperCase();
  return text
    .replace(LONG_RUN_OF_MARKS, `$&${GRAPHEME_JOINER}`)
    .normalize("NFKD")
    .toLowerCase()
    .toUpperCase()
    .replace(/I\u0307+/g, "I")
    .normalize("NFC");
}
