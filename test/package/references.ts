import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import MarkdownIt from "markdown-it";

/** A path from the root, wherever it stands in prose, a command or a comment. */
const PATH =
  /(?:(?<![\w./-])|(?<=node_modules\/postroom\/))(?:bin|conf|deploy|docs|examples|packages|proto|services|test)\/[\w./-]*[\w/]/g;
/** The docs tell a user to make these. */
const USERS_OWN = ["conf/tokens", "conf/web.conf"];

const FOLDERS = ["conf", "deploy", "docs", "examples", "proto"];

const markdown = new MarkdownIt();

/** As GitHub makes them. */
function anchorsOf(text) {
  const tokens = markdown.parse(text, {});
  return tokens
    .filter((_, index) => tokens[index - 1]?.type === "heading_open")
    .map(({ children }) => children.map(({ content }) => content).join(""))
    .map((title) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_ -]/gu, "")
        .replaceAll(" ", "-"),
    );
}

function linksOf(text) {
  return markdown
    .parse(text, {})
    .flatMap(({ children }) => children ?? [])
    .map((token) => token.attrGet("href") ?? token.attrGet("src"))
    .filter((link) => link && !/^\w+:/.test(link));
}

function leadsSomewhere(from, link) {
  const [path, anchor] = decodeURIComponent(link).split("#");
  const target = path ? join(dirname(from), path) : from;
  return existsSync(target) && (!anchor || anchorsOf(readFileSync(target, "utf8")).includes(anchor));
}

/** The links and paths that lead nowhere, in the pages, confs, contracts, examples and deploy files under `root`. */
export function brokenReferences(root) {
  return readdirSync(root)
    .flatMap((name) =>
      FOLDERS.includes(name)
        ? readdirSync(join(root, name), { recursive: true }).map((file) => join(name, file))
        : name,
    )
    .filter((file) => /\.md$|\/(.*\.(conf|proto|js|py|yaml|service)|Dockerfile)$/.test(file))
    .flatMap((file) => {
      const text = readFileSync(join(root, file), "utf8");
      const links = file.endsWith(".md") ? linksOf(text) : [];
      const paths = (text.match(PATH) ?? []).filter((path) => !USERS_OWN.includes(path));
      return [
        ...links.filter((link) => !leadsSomewhere(join(root, file), link)),
        ...paths.filter((path) => !existsSync(join(root, path))),
      ].map((reference) => `${file}: ${reference}`);
    });
}
