import { printable } from "@postroom/shared/text";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { paint } from "../terminal/style.js";

const GUTTER = "  │ ";
const TAB_COLUMNS = 4;
const LINES_MAX = 8;
const CHARS_MAX = 800;
/** The time to measure or wrap a text grows with the square of its length, so a long one is taken in pieces. */
const PIECE_CHARS = 500;
const PIECE = new RegExp(`.{1,${PIECE_CHARS}}`, "gsu");

/** The part of a long text that is drawn, and how many lines or characters are not. */
export function folded(text: string): { start: string; rest?: readonly [amount: number, unit: string] } {
  const lines = text.split("\n");
  // To fold a single line would save nothing, since the notice takes one.
  const kept = lines.length > LINES_MAX + 1 ? lines.slice(0, LINES_MAX).join("\n").replace(/\r$/, "") : text;
  if (kept.length > CHARS_MAX) {
    const start = kept.slice(0, CHARS_MAX).replace(/[\ud800-\udbff\r]$/, "");
    return { start, rest: [text.length - start.length, "more character"] };
  }
  return kept === text ? { start: text } : { start: kept, rest: [lines.length - LINES_MAX, "more line"] };
}

/** Anyone's text as printable lines of at most `columns`. Tabs become spaces, and a wrapped line keeps its indent. */
export function linesOf(text: string, columns: number): string[] {
  return text.split(/\r?\n/).flatMap((line) => wrap(withoutTabs(line), columns));
}

/** Sets anyone's text apart, so that none of it can pass for a heading or for a command to paste. */
export function quoted(text: string): string[] {
  const columns = (process.stdout.columns || Infinity) - GUTTER.length;
  return linesOf(text, columns).map((line) => paint("dim", GUTTER) + line);
}

export function wrap(line: string, columns: number): string[] {
  if (columns === Infinity || widthOf(line) <= columns) return [line];
  const indent = " ".repeat(Math.max(0, Math.min(line.search(/[^ ]/), Math.floor(columns / 2))));
  const rows: string[] = [];
  let open = "";
  for (const piece of line.match(PIECE) ?? []) {
    rows.push(...wrapAnsi(open + piece, Math.max(columns - indent.length, 1), { hard: true }).split("\n"));
    // The last row is wrapped again with the next piece, unless characters of no width have made it long.
    const goesOn = (rows.at(-1)?.length ?? 0) <= PIECE_CHARS;
    open = goesOn ? `${rows.pop()}${piece.endsWith(" ") ? " " : ""}` : "";
  }
  if (open.trim() || rows.length === 0) rows.push(open.trimEnd());
  return rows.map((row) => indent + row);
}

function widthOf(text: string): number {
  return (text.match(PIECE) ?? []).reduce((width, piece) => width + stringWidth(piece), 0);
}

/** Every part but the last is filled to a tab stop, so the next starts on one. */
function withoutTabs(line: string): string {
  const parts = line.split("\t").map(printable);
  const last = parts.pop();
  return parts.map((part) => part + " ".repeat(TAB_COLUMNS - (widthOf(part) % TAB_COLUMNS))).join("") + last;
}
