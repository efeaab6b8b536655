import type { ComponentChild, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { CodeBlock } from "../ui/code-block.js";
import { Drawing } from "./drawing.js";
import { counted } from "./format.js";
import { matchesOf } from "./matches.js";
import type { Stretch } from "./spans.js";

/** A longer text is folded to its start. */
const FOLD = { chars: 1500, lines: 30 };
/** So much of a folded text is in sight, however narrow its place. */
const IN_SIGHT = { chars: 240, lines: 6 };
const AROUND_MATCH_CHARS = 80;

interface Props {
  text: string;
  /** Whether a long text starts out whole. */
  unfolded?: boolean;
  onUnfold?(unfolded: boolean): void;
  /** Each is marked wherever it stands, in any letter case. */
  words?: readonly string[];
}

/** Anyone's text, styled as Markdown with its signs kept, or raw. */
export function Markdown({ text, unfolded = false, onUnfold, words = [] }: Props): VNode {
  const [whole, setWhole] = useState(unfolded);
  const [raw, setRaw] = useState(false);
  const folds = useMemo(() => endOf(text, FOLD) < text.trimEnd().length, [text]);
  const folded = folds && !whole && !raw;
  const drawn = useMemo(() => draw(text, words, raw, folded), [text, words.join("\n"), raw, folded]);
  return (
    <div class="written">
      {drawn}
      {folds && !raw && (
        <p class={folded ? "rest unshown" : "rest"}>
          <button
            type="button"
            class="text-button"
            aria-expanded={whole}
            onClick={() => {
              setWhole(!whole);
              onUnfold?.(!whole);
            }}
          >
            {whole ? "Show less" : "Show the rest"}
          </button>
          {folded && <span>This is only the start of {sizeOf(text)}.</span>}
        </p>
      )}
      <button
        type="button"
        class="raw-button"
        title="The text exactly as it was written"
        aria-expanded={raw}
        onClick={() => setRaw(!raw)}
      >
        Raw
      </button>
    </div>
  );
}

function draw(text: string, words: readonly string[], raw: boolean, folded: boolean): ComponentChild {
  const matches = matchesOf(text, words);
  const upTo = (end: number): Drawing => new Drawing(text, end, matches);
  const all = upTo(text.length);
  if (!folded)
    return (
      <div class="prose">
        {raw ? <CodeBlock code={text}>{all.plain({ from: 0, to: text.length })}</CodeBlock> : all.markdown()}
      </div>
    );
  const [first] = matches;
  const inSight = endOf(text, IN_SIGHT);
  if (!first || first.to <= inSight)
    return <div class="prose folded">{upTo(endOf(text, FOLD)).markdown()}</div>;
  const passage = around(text, first);
  return (
    <>
      <div class="prose folded">{upTo(Math.min(inSight, first.from)).markdown()}</div>
      <p class="passage" dir="auto">
        … {all.plain(passage)}
        {passage.to < text.length && " …"}
      </p>
    </>
  );
}

function endOf(text: string, { chars, lines }: typeof FOLD): number {
  return between(text, text.slice(0, chars).split("\n", lines).join("\n").length);
}

/** A match, with a little of its line on each side. */
function around(text: string, { from, to }: Stretch): Stretch {
  const start = Math.max(text.lastIndexOf("\n", from) + 1, from - AROUND_MATCH_CHARS);
  const [after = ""] = text.slice(to, to + AROUND_MATCH_CHARS).split("\n", 1);
  return { from: between(text, start), to: between(text, to + after.length) };
}

/** Steps back from the middle of a surrogate pair or of a line end. */
function between(text: string, at: number): number {
  return (text.codePointAt(at - 1) ?? 0) > 0xffff || text.startsWith("\r\n", at - 1)
    ? Math.max(at - 1, 0)
    : at;
}

function sizeOf(text: string): string {
  const lines = text.trimEnd().split("\n").length;
  return lines > FOLD.lines ? counted(lines, "line") : counted(text.length, "character");
}
