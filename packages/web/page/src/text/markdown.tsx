import MarkdownIt, { type Token } from "markdown-it";
import { type ComponentChild, createElement, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { CodeBlock } from "../ui/code-block.js";
import { visible } from "./visible.js";

/** A longer text is folded to its start. */
const [FOLD_CHARS, FOLD_LINES] = [1500, 30];
/** A few characters can make many elements. Past this many, a text is drawn as it was typed. */
const TOKENS_MAX = { folded: 400, whole: 5000 };
/** So is one whose elements are nested deeper, since drawing them takes stack. */
const DEPTH_MAX = 50;
/** The page's own headings come first. */
const TAGS: Readonly<Record<string, string>> = { h1: "h3", h2: "h3", h3: "h3", h4: "h3", h5: "h3", h6: "h3" };

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
// Otherwise file names such as main.py would be links.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

interface Props {
  text: string;
  /** Whether a long text starts out whole. */
  unfolded?: boolean;
  onUnfold?(unfolded: boolean): void;
  /** Each is marked wherever it stands, in any letter case. */
  words?: readonly string[];
}

/** Anyone's text as Markdown. The parser's tokens become elements directly, so no text is ever read as HTML. */
export function Markdown({ text, unfolded = false, onUnfold }: Props): VNode {
  const [whole, setWhole] = useState(unfolded);
  const start = useMemo(() => text.slice(0, FOLD_CHARS).split("\n", FOLD_LINES).join("\n"), [text]);
  const folds = start.length < text.trimEnd().length;
  const drawn = useMemo(
    () => draw(whole || !folds ? text : start, whole ? TOKENS_MAX.whole : TOKENS_MAX.folded),
    [text, whole],
  );
  return (
    <>
      <div class={folds && !whole ? "prose folded" : "prose"}>{drawn}</div>
      {folds && (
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
      )}
    </>
  );
}

function draw(text: string, tokensMax: number): ComponentChild {
  const tokens = parser
    .parse(text, {})
    .flatMap((token) => (token.type === "inline" ? (token.children ?? []) : token));
  const asTyped = tokens.length > tokensMax || tokens.length === 0 || isTooDeep(tokens);
  return asTyped ? <p class="as-typed">{visible(text)}</p> : childrenOf(tokens.values());
}

function isTooDeep(tokens: readonly Token[]): boolean {
  let depth = 0;
  for (const { nesting } of tokens) {
    depth += nesting;
    if (depth > DEPTH_MAX) return true;
  }
  return false;
}

/** Takes tokens up to the one that closes the present element. */
function childrenOf(tokens: Iterator<Token>): ComponentChild[] {
  const children: ComponentChild[] = [];
  for (let next = tokens.next(); !next.done && next.value.nesting >= 0; next = tokens.next()) {
    children.push(next.value.nesting > 0 ? element(next.value, childrenOf(tokens)) : leaf(next.value));
  }
  return children;
}

function element(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  const attribute = (name: string): string => String(token.attrGet(name) ?? "");
  switch (token.tag) {
    case "a":
      return (
        <ExternalLink href={attribute("href")}>
          {children.length > 0 ? children : attribute("href")}
        </ExternalLink>
      );
    case "ol":
      return <ol start={Number(attribute("start") || 1)}>{children}</ol>;
    case "table":
      return (
        <div class="sideways" tabIndex={0}>
          <table>{children}</table>
        </div>
      );
    case "th":
    case "td":
      return createElement(token.tag, { class: attribute("style").replace("text-align:", "") }, children);
    default:
      return createElement(TAGS[token.tag] ?? token.tag, null, children);
  }
}

function leaf(token: Token): ComponentChild {
  const content = visible(token.content);
  switch (token.type) {
    case "fence":
    case "code_block":
      return <CodeBlock code={content.replace(/\n$/, "")} />;
    case "code_inline":
      return <code>{content}</code>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      return (
        <ExternalLink href={String(token.attrGet("src"))}>Image{content && `: ${content}`}</ExternalLink>
      );
    default:
      return content;
  }
}

function ExternalLink({ href, children }: { href: string; children: ComponentChild }): VNode {
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}
