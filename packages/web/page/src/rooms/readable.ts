import type { Body } from "@postroom/web/protocol/rooms";

/** The last alternative is a code that the end of a preview has cut. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with one.
const COLOUR_CODE = /\x1b\[[\d;:]*(?:m|$)/g;
/** A string, perhaps cut short; an empty pair of brackets; or the punctuation and space between values. */
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|\{\}|\[\]|[{}[\],:]|\s+/g;
const ONE_LINE_CHARS_MAX = 60;
const INDENTS_MAX = 12;

/** JSON gains line breaks and indents, and other text loses its colour codes. Nothing else changes. */
export function readable({ text, form }: Body): string {
  if (form !== "json") return text.replace(COLOUR_CODE, "");
  return text.length > ONE_LINE_CHARS_MAX ? indented(text) : text;
}

/** It works on the text, since parsing would round long numbers and drop repeated keys. */
function indented(json: string): string {
  let depth = 0;
  const line = (): string => `\n${"  ".repeat(Math.max(Math.min(depth, INDENTS_MAX), 0))}`;
  return json.replace(JSON_TOKEN, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + line();
    if (token === "}" || token === "]") return line() + token;
    return token === ":" ? ": " : token.trim() && token;
  });
}
