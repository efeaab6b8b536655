import type { BoardPost } from "@postroom/client";
import type { Directory } from "@postroom/client/agent/directory";
import { isTheBoard } from "@postroom/client/agent/names";
import { printable } from "@postroom/shared/text";
import stringWidth from "string-width";
import { clock, count } from "../terminal/format.js";
import { paint, type Style } from "../terminal/style.js";
import { marksOf } from "./marks.js";
import { folded, linesOf, wrap } from "./text-lines.js";

/** What stands before a post's first line, and before the lines after it. */
type Branch = readonly [first: string, rest: string];

export const BRANCHES = {
  root: ["● ", "  "],
  rootWithReplies: ["● ", "│ "],
  reply: ["├─ ", "│  "],
  lastReply: ["└─ ", "   "],
} as const satisfies Record<string, Branch>;

const TIME_COLUMNS = "00:00:00".length;
/** A longer name or kind pushes its own line along instead of widening every line. */
const NAME_COLUMNS_MAX = 24;
const KIND_COLUMNS_MAX = 14;
const TEXT_COLUMNS_MIN = 24;
const PERSONAS_KEPT = 10_000;

const MEANINGS: ReadonlyArray<readonly [RegExp, Style]> = [
  [/block|error|fail/i, "red"],
  [/milestone|done|pass/i, "green"],
  [/question|(?<!t)ask|warn|review|lost/i, "yellow"],
];
const OTHER_COLOURS = ["cyan", "blue", "magenta"] as const;

export interface Layout {
  readonly directory: Directory;
  /** The width to wrap at. */
  readonly columns: number;
  /** Whether long posts and threads are cut short. */
  readonly folds: boolean;
}

/** Lays posts out in columns: time, number, branch and name, kind, text. */
export class Rows {
  /** Whether a fold has been drawn. */
  hasFolded = false;
  readonly #layout: Layout;
  /** The one pane that uses each persona, or null if several do. */
  readonly #paneOf = new Map<string, string | null>();
  #numberColumns = 0;
  #nameColumns = 0;
  #kindColumns = 0;

  constructor(posts: readonly BoardPost[], layout: Layout) {
    this.#layout = layout;
    for (const post of posts) this.#fit(post);
    // A name grows when its persona turns out to be shared, which only the whole pass can tell.
    for (const post of posts) this.#fit(post);
  }

  post(post: BoardPost, [first, rest]: Branch): string[] {
    this.#fit(post);
    const name = pad(this.#name(post), this.#nameColumns + BRANCHES.reply[0].length - first.length);
    const kind = pad(printable(post.kind), this.#kindColumns);
    const head = [
      paint("dim", `${clock(post.arrivedMs)} ${`#${post.ordinal}`.padStart(this.#numberColumns)} `),
      paint("dim", first),
      post.root ? paint("bold", name) : name,
      ` ${paint(colourOf(post.kind), kind)} `,
    ].join("");

    const { columns } = this.#layout;
    const indent = stringWidth(head);
    const gutter = this.note(paint("dim", rest));
    if (columns - indent < TEXT_COLUMNS_MIN) {
      return [
        head.trimEnd(),
        ...this.#text(post, columns - stringWidth(gutter)).map((line) => gutter + line),
      ];
    }
    const margin = pad(gutter, indent);
    return this.#text(post, columns - indent).map((line, index) => (index === 0 ? head : margin) + line);
  }

  /** One line that recalls a thread's root. */
  reminder(root: BoardPost): string {
    const [line = "", more] = wrap(
      `┌ #${root.ordinal} ${this.#name(root)}: ${printable(root.text.slice(0, 1000).replace(/\s+/g, " "))}`,
      Math.min(this.#layout.columns, 120) - this.note("…").length,
    );
    return this.note(paint("dim", more === undefined ? line : `${line}…`));
  }

  /** Says what has been left out. */
  fold(what: string): string {
    this.hasFolded = true;
    return paint("dim", `… ${what}`);
  }

  /** A line that belongs to no post. */
  note(text: string): string {
    return `${" ".repeat(TIME_COLUMNS + this.#numberColumns + 2)}${text}`;
  }

  #text(post: BoardPost, columns: number): string[] {
    const { directory, folds } = this.#layout;
    const recipients = printable(directory.recipientsOf(post));
    const to = recipients && `→ ${recipients}${directory.isRead(post) ? " (read)" : ""}: `;
    const { start, rest } = folds ? folded(post.text) : { start: post.text, rest: undefined };
    const lines = linesOf(to + start, columns);
    if (rest) lines.push(this.fold(count(...rest)));
    return [...lines, ...marksOf(post, directory).map((mark) => paint("dim", mark))];
  }

  #name(post: BoardPost): string {
    const persona = this.#layout.directory.nameOf(post);
    const isPlain = isTheBoard(post) || this.#paneOf.get(persona) === post.paneId;
    return printable(isPlain ? persona : `${persona} (${post.paneId})`);
  }

  #fit(post: BoardPost): void {
    const persona = this.#layout.directory.nameOf(post);
    const pane = this.#paneOf.get(persona);
    if (pane !== undefined && pane !== post.paneId) this.#paneOf.set(persona, null);
    else if (this.#paneOf.size < PERSONAS_KEPT) this.#paneOf.set(persona, post.paneId);
    this.#numberColumns = Math.max(this.#numberColumns, `#${post.ordinal}`.length);
    const [name, kind] = [stringWidth(this.#name(post)), stringWidth(printable(post.kind))];
    if (name <= NAME_COLUMNS_MAX) this.#nameColumns = Math.max(this.#nameColumns, name);
    if (kind <= KIND_COLUMNS_MAX) this.#kindColumns = Math.max(this.#kindColumns, kind);
  }
}

function pad(text: string, columns: number): string {
  return text + " ".repeat(Math.max(0, columns - stringWidth(text)));
}

/** Kinds are free text, so one with no known meaning gets a steady colour from its letters. */
function colourOf(kind: string): Style {
  const sum = Buffer.from(kind).reduce((total, byte) => total + byte, 0);
  return (
    MEANINGS.find(([words]) => words.test(kind))?.[1] ?? OTHER_COLOURS[sum % OTHER_COLOURS.length] ?? "cyan"
  );
}
