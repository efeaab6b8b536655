import type { BoardPost } from "@postroom/client";
import { printable } from "@postroom/shared/text";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { clock } from "../terminal/format.js";
import { paint, type Style } from "../terminal/style.js";

/** What stands before a post's first line, and before the lines after it. */
type Branch = readonly [first: string, rest: string];

export const BRANCHES = {
  root: ["● ", "  "],
  rootWithReplies: ["● ", "│ "],
  reply: ["├─ ", "│  "],
  lastReply: ["└─ ", "   "],
} as const satisfies Record<string, Branch>;

const NO_TIME = " ".repeat("00:00:00".length);
/** A longer name or kind pushes its own line along instead of widening every line. */
const NAME_COLUMNS_MAX = 24;
const KIND_COLUMNS_MAX = 12;
const TEXT_COLUMNS_MIN = 24;
const PERSONAS_KEPT = 10_000;

const MEANINGS: ReadonlyArray<readonly [RegExp, Style]> = [
  [/block|error|fail/i, "red"],
  [/milestone|done|pass/i, "green"],
  [/question|ask|warn/i, "yellow"],
];
const OTHER_COLOURS = ["cyan", "blue", "magenta"] as const;

/** Lays posts out in columns: time, branch and name, kind, text. */
export class Rows {
  readonly #columns: number;
  /** The one pane that uses each persona, or null if several do. */
  readonly #paneOf = new Map<string, string | null>();
  #nameColumns = 0;
  #kindColumns = 0;

  constructor(posts: readonly BoardPost[], columns: number) {
    this.#columns = columns;
    for (const post of posts) this.#fit(post);
    // A name grows when its persona turns out to be shared, which only the whole pass can tell.
    for (const post of posts) this.#fit(post);
  }

  post(post: BoardPost, [first, rest]: Branch): string[] {
    this.#fit(post);
    const name = pad(this.#name(post), this.#nameColumns + BRANCHES.reply[0].length - first.length);
    const kind = pad(printable(post.kind), this.#kindColumns);
    const recipient = post.toPersona || post.toPaneId;
    const text = `${recipient && `→ ${printable(recipient)}: `}${post.text.split(/\r?\n/).map(printable).join("\n")}`;
    const head = [
      paint("dim", `${clock(post.arrivedMs)} `),
      paint("dim", first),
      post.root ? paint("bold", name) : name,
      ` ${paint(colourOf(post.kind), kind)} `,
    ].join("");

    const indent = stringWidth(head);
    const gutter = paint("dim", `${NO_TIME} ${rest}`);
    if (this.#columns - indent < TEXT_COLUMNS_MIN) {
      return [
        head.trimEnd(),
        ...wrap(text, this.#columns - stringWidth(gutter)).map((line) => gutter + line),
      ];
    }
    return wrap(text, this.#columns - indent).map(
      (line, index) => (index === 0 ? head : pad(gutter, indent)) + line,
    );
  }

  /** One line that recalls a thread's root. */
  reminder(root: BoardPost): string {
    const [line = "", more] = wrap(
      `┌ ${this.#name(root)}: ${printable(root.text)}`,
      Math.min(this.#columns, 120) - NO_TIME.length - 2,
    );
    return this.note(paint("dim", more === undefined ? line : `${line}…`));
  }

  /** A line that belongs to no post. */
  note(text: string): string {
    return `${NO_TIME} ${text}`;
  }

  #name({ persona, paneId }: BoardPost): string {
    return printable(this.#paneOf.get(persona) === paneId ? persona : `${persona} (${paneId})`);
  }

  #fit(post: BoardPost): void {
    const pane = this.#paneOf.get(post.persona);
    if (pane !== undefined && pane !== post.paneId) this.#paneOf.set(post.persona, null);
    else if (this.#paneOf.size < PERSONAS_KEPT) this.#paneOf.set(post.persona, post.paneId);
    const [name, kind] = [stringWidth(this.#name(post)), stringWidth(printable(post.kind))];
    if (name <= NAME_COLUMNS_MAX) this.#nameColumns = Math.max(this.#nameColumns, name);
    if (kind <= KIND_COLUMNS_MAX) this.#kindColumns = Math.max(this.#kindColumns, kind);
  }
}

function pad(text: string, columns: number): string {
  return text + " ".repeat(Math.max(0, columns - stringWidth(text)));
}

function wrap(text: string, columns: number): string[] {
  const fits = columns === Infinity || stringWidth(text) <= columns;
  return (fits ? text : wrapAnsi(text, Math.max(columns, 1), { hard: true })).split("\n");
}

/** Kinds are free text, so one with no known meaning gets a steady colour from its letters. */
function colourOf(kind: string): Style {
  const sum = Buffer.from(kind).reduce((total, byte) => total + byte, 0);
  return (
    MEANINGS.find(([words]) => words.test(kind))?.[1] ?? OTHER_COLOURS[sum % OTHER_COLOURS.length] ?? "cyan"
  );
}
