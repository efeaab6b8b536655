import type { Body } from "@postroom/web/protocol/rooms";

/** A terminal's control sequence, control string or short escape. The end of a preview may have cut it. */
const TERMINAL_CODE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: each starts with one.
  /\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|$)|[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\|$)|[ -/]*[0-~])/g;
/** A string, perhaps cut short; an empty pair of brackets; or the punctuation and space between values. */
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|\{\}|\[\]|[{}[\],:]|\s+/g;
const ONE_LINE_CHARS_MAX = 60;
const INDENTS_MAX = 12;

/** JSON gains line breaks and indents, and other text loses its terminal codes. Nothing else changes. */
export function readable({ text, form }: Body): string {
  if (form !== "json") return text.replace(TERMINAL_CODE, "");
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
