import fc from "fast-check";

const STARTS = [
  "",
  "",
  "",
  " ",
  "    ",
  "\t",
  "# ",
  "> ",
  "- ",
  "+ ",
  "* ",
  "1. ",
  "7) ",
  "  - ",
  "|",
  "```",
];
const WORDS =
  String.raw`a b 2 * ** _ __ ~~ \ \\ \. \| | || &amp; <x> [a] (b) [a]: ![ --- === : # > é שלום 😀`.split(" ");
const MORE = [" ", " ", "  ", "`", "``", "**a**", "`a`", "https://example.com/%41"];
const WHOLE = ["", "```", "```sh", "  ```", "~~~", "---", "|a|b|\n|-|-:|", "a|b\n-|-", "|a|b|", "|a|b|c|"];

const line = fc
  .tuple(fc.constantFrom(...STARTS), fc.array(fc.constantFrom(...WORDS, ...MORE), { maxLength: 8 }))
  .map(([start, words]) => start + words.join(""));

/** Texts made of all that means something in Markdown. */
export const awkwardText = fc
  .tuple(
    fc.array(fc.oneof(line, line, fc.constantFrom(...WHOLE)), { minLength: 1 }),
    fc.constantFrom("\n", "\r\n"),
  )
  .map(([lines, end]) => lines.join(end));
