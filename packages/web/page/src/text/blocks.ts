// Markdown's blocks, as stretches of the text. A parser that gave new strings could drop or change a character.
// These stretches cover the text in order, and leave out only blank space, a fence's backticks and a table's rules.

import { CODE_SPAN, type Stretch } from "./spans.js";

/** Its sign, such as "## " or "  1. ", ends at `body`. */
export interface Line extends Stretch {
  readonly body: number;
}

export type Block =
  | { readonly type: "paragraph" | "heading" | "quote" | "list"; readonly lines: Line[] }
  /** Each line but the last has its line end. None has the `indent` spaces that all share with the fence. */
  | { readonly type: "code"; readonly info: Stretch; readonly indent: number; readonly lines: Stretch[] }
  /** A row that has more or fewer cells than the head is one stretch, with its pipes. */
  | { readonly type: "table"; readonly aligns: string[]; readonly rows: Stretch[][] };

interface Source extends Stretch {
  readonly text: string;
  /** Where the next line starts. */
  readonly next: number;
}

/** A block, and how many lines it takes. */
type Found = readonly [Block, number] | undefined;

/** Lines and cells become elements. After this many, the rest is one paragraph. */
const PARTS_MAX = 5000;
const SIGNS = [
  ["heading", /^#{1,6} +(?=\S)/],
  ["quote", /^ {0,3}(?:> ?){1,8}/],
  ["list", /^[ \t]{0,24}(?:[-+*•]|\d{1,9}[.)]) (?=.*\S)/],
] as const;
const INDENT = /^[ \t]{1,24}/;
const BLANK = /^[ \t]*$/;
const FENCE = /^( *)(`{3,})([^`]*)$/;
const RULE = /^(:?)-+(:?)$/;
const PIPES = new RegExp(String.raw`\\.|${CODE_SPAN}|\|`, "g");

/** The blocks that start before `end`. Where that is changes none of them. */
export function blocksOf(text: string, end: number): Block[] {
  const lines = linesOf(text);
  const blocks: Block[] = [];
  let [at, parts] = [0, 0];
  for (let line = lines[0]; line && line.from < end; line = lines[at]) {
    if (parts >= PARTS_MAX)
      return [
        ...blocks,
        { type: "paragraph", lines: [{ from: line.from, body: line.from, to: text.length }] },
      ];
    const [block, taken = 1] = codeAt(lines, at) ?? tableAt(lines, at, PARTS_MAX - parts) ?? [];
    if (block) blocks.push(block);
    else if (!BLANK.test(line.text)) addLine(blocks, line, !BLANK.test(lines[at - 1]?.text ?? ""));
    parts += block?.type === "table" ? block.rows.flat().length : 1;
    at += taken;
  }
  return blocks;
}

function linesOf(whole: string): Source[] {
  let next = 0;
  return whole.split("\n").map((line) => {
    const from = next;
    next += line.length + 1;
    const text = line.endsWith("\r") && next <= whole.length ? line.slice(0, -1) : line;
    return { text, from, to: from + text.length, next };
  });
}

function addLine(blocks: Block[], { text, from, to }: Source, follows: boolean): void {
  const last = follows ? blocks.at(-1) : undefined;
  const [type, sign] =
    SIGNS.find(([, sign]) => sign.test(text)) ??
    (last?.type === "list" && INDENT.test(text) ? (["list", INDENT] as const) : (["paragraph"] as const));
  const line = { from, body: from + (sign?.exec(text)?.[0].length ?? 0), to };
  if (last?.type === type && type !== "heading") last.lines.push(line);
  else blocks.push({ type, lines: [line] });
}

/** Tildes make no fence, since compilers underline with them. */
function codeAt(lines: readonly Source[], at: number): Found {
  const first = lines[at];
  const [, spaces = "", fence, info = ""] = FENCE.exec(first?.text ?? "") ?? [];
  if (!first || !fence) return undefined;
  const closes = ({ text }: Source): boolean => {
    const [, indent = "", ticks = "", rest = ""] = FENCE.exec(text) ?? [];
    return ticks.length >= fence.length && BLANK.test(rest) && indent.length < spaces.length + 4;
  };
  const inside = takeWhile(lines, at + 1, (line) => !closes(line));
  if (inside.every(({ text }) => BLANK.test(text))) return undefined;
  const indent = inside.every(({ text }) => text === "" || text.startsWith(spaces)) ? spaces.length : 0;
  const code = inside.map(({ from, to, next }, index) => ({
    from: Math.min(from + indent, to),
    to: index < inside.length - 1 ? next : to,
  }));
  return [
    { type: "code", info: trimmed(first.to - info.length, info), indent, lines: code },
    inside.length + 2,
  ];
}

function tableAt(lines: readonly Source[], at: number, cellsMax: number): Found {
  const [head, rule] = [lines[at], lines[at + 1]];
  if (!head?.text.includes("|") || !rule?.text.includes("|") || rule.text.startsWith("- ")) return undefined;
  const rules = cellsOf(rule).map(({ from, to }) =>
    RULE.exec(rule.text.slice(from - rule.from, to - rule.from)),
  );
  const width = rules.length;
  if (width === 0 || width > cellsMax || rules.includes(null) || cellsOf(head).length !== width)
    return undefined;
  const isFramed = ({ text }: Source): boolean => text.trimStart().startsWith("|");
  const isRow = (line: Source): boolean => line.text.includes("|") && isFramed(line) === isFramed(head);
  const rows = [head, ...takeWhile(lines, at + 2, isRow).slice(0, cellsMax / width)].map((line) => {
    const cells = cellsOf(line);
    return cells.length === width ? cells : [trimmed(line.from, line.text)];
  });
  const aligns = rules.map((rule) => (rule?.[2] ? (rule[1] ? "center" : "right") : ""));
  return [{ type: "table", aligns, rows }, rows.length + 1];
}

/** A pipe in backticks or after a backslash is part of its cell. */
function cellsOf({ text, from }: Source): Stretch[] {
  const pipes = [...text.matchAll(PIPES)].filter(([found]) => found === "|").map(({ index }) => index);
  return [0, ...pipes.map((index) => index + 1)]
    .map((start, index) => trimmed(from + start, text.slice(start, pipes[index])))
    .filter((cell, index) => cell.from < cell.to || (index > 0 && index < pipes.length));
}

function trimmed(from: number, text: string): Stretch {
  let [start, end] = [0, text.length];
  while (start < end && BLANK.test(text.charAt(start))) start++;
  while (start < end && BLANK.test(text.charAt(end - 1))) end--;
  return { from: from + start, to: from + end };
}

function takeWhile(lines: readonly Source[], start: number, fits: (line: Source) => boolean): Source[] {
  const taken: Source[] = [];
  for (let line = lines[start]; line && fits(line); line = lines[start + taken.length]) taken.push(line);
  return taken;
}
