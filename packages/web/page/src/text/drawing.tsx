import type { ComponentChild, VNode } from "preact";
import { CodeBlock } from "../ui/code-block.js";
import { type Block, blocksOf, type Line } from "./blocks.js";
import { type Span, type Stretch, spansOf } from "./spans.js";
import { visible } from "./visible.js";

/** Later spans are left unstyled, since each is a few elements. */
const SPANS_MAX = 2000;
/** One line with nothing that could start a block or a span. */
const PLAIN = /^\p{L}(?:[^\n`*:]|: )*$/u;
const NUMBERED = /^\s*\d/;
const TAB_COLUMNS = 4;

/** A text up to `end`, as elements. All that it shows is a slice of the text, and none is read as HTML. */
export class Drawing {
  readonly #text: string;
  readonly #end: number;
  readonly #matches: readonly Stretch[];
  #spans = 0;

  constructor(text: string, end: number, matches: readonly Stretch[]) {
    this.#text = text;
    this.#end = end;
    this.#matches = matches;
  }

  markdown(): ComponentChild {
    const [text, end] = [this.#text, this.#end];
    if (end === text.length && PLAIN.test(text)) return <p dir="auto">{this.plain({ from: 0, to: end })}</p>;
    return blocksOf(text, end).map((block) => this.#block(block));
  }

  /** As it was typed, with its matches marked. */
  plain(stretch: Stretch): ComponentChild[] {
    const to = Math.min(stretch.to, this.#end);
    const parts: ComponentChild[] = [];
    let at = stretch.from;
    const takeTo = (end: number): string => {
      const start = at;
      at = Math.max(at, Math.min(end, to));
      return visible(this.#text.slice(start, at));
    };
    for (const match of this.#matches) {
      if (match.from < to && match.to > at && at < to)
        parts.push(takeTo(match.from), <mark>{takeTo(match.to)}</mark>);
    }
    return [...parts, takeTo(to)];
  }

  #block(block: Block): ComponentChild {
    if (block.type === "table") return this.#table(block);
    if (block.type === "code") {
      const { info, indent, lines } = block;
      const code = lines.map((line) => this.#slice(line)).join("");
      const shown = (indent > 0 ? lines : [across(lines)]).filter(({ from }) => from < this.#end);
      return (
        <CodeBlock code={code} label={info.from < info.to && this.plain(info)} indented={indent > 0}>
          {shown.map((line) => this.plain(line))}
        </CodeBlock>
      );
    }
    const { type, lines } = block;
    if (type === "paragraph") return <p dir="auto">{this.#styled(across(lines))}</p>;
    if (type === "heading") return <h3 dir="auto">{lines.map((line) => this.#signed(line))}</h3>;
    if (type === "quote") return <blockquote>{lines.map((line) => this.#hanging("p", line))}</blockquote>;
    const List = NUMBERED.test(this.#slice(across(lines))) ? "ol" : "ul";
    return <List>{lines.map((line) => this.#hanging("li", line))}</List>;
  }

  #table({ aligns, rows }: Extract<Block, { type: "table" }>): VNode {
    const [head = [], ...body] = rows.filter(
      ([first], index) => index === 0 || (first?.from ?? 0) < this.#end,
    );
    const row = (Cell: "th" | "td", cells: readonly Stretch[]): VNode => (
      <tr>
        {cells.map((cell, index) => (
          <Cell
            key={cell.from}
            dir="auto"
            {...(cells.length < aligns.length ? { colSpan: aligns.length } : { class: aligns[index] })}
          >
            {this.#styled(cell)}
          </Cell>
        ))}
      </tr>
    );
    return (
      <div class="sideways" tabIndex={0}>
        <table>
          <thead>{row("th", head)}</thead>
          <tbody>{body.map((cells) => row("td", cells))}</tbody>
        </table>
      </div>
    );
  }

  /** Its sign hangs in a margin of the sign's own width. */
  #hanging(Tag: "p" | "li", line: Line): VNode {
    const sign = this.#slice({ from: line.from, to: line.body }).replaceAll("\t", " ".repeat(TAB_COLUMNS));
    return (
      <Tag class="hanging" dir="auto" style={{ "--columns": sign.length }}>
        {this.#signed(line)}
      </Tag>
    );
  }

  #signed({ from, body, to }: Line): ComponentChild {
    return [this.#sign(from, body), this.#styled({ from: body, to })];
  }

  #sign(from: number, to: number): VNode {
    return <span class="sign">{this.plain({ from, to })}</span>;
  }

  #styled({ from, to }: Stretch): ComponentChild[] {
    const parts: ComponentChild[] = [];
    let at = from;
    for (const span of spansOf(this.#text, { from, to })) {
      if (span.from >= this.#end || this.#spans++ >= SPANS_MAX) break;
      parts.push(this.plain({ from: at, to: span.from }), this.#span(span));
      at = span.to;
    }
    return [...parts, this.plain({ from: at, to })];
  }

  #span({ type, from, to, sign }: Span): VNode {
    const inside = { from: from + sign, to: to - sign };
    if (type === "link")
      return (
        <a href={this.#slice(inside)} dir="ltr" target="_blank" rel="noopener noreferrer nofollow">
          {this.plain(inside)}
        </a>
      );
    return (
      <span class={`${type}-span`}>
        {this.#sign(from, inside.from)}
        {type === "code" ? <code>{this.plain(inside)}</code> : <strong>{this.#styled(inside)}</strong>}
        {this.#sign(inside.to, to)}
      </span>
    );
  }

  #slice({ from, to }: Stretch): string {
    return this.#text.slice(from, to);
  }
}

function across(lines: readonly Stretch[]): Stretch {
  return { from: lines[0]?.from ?? 0, to: lines.at(-1)?.to ?? 0 };
}
