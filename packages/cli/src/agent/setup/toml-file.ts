import { isDeepStrictEqual } from "node:util";
import { type AST, getStaticTOMLValue, ParseError, parseTOML } from "toml-eslint-parser";
import { SettingsFile } from "./settings-file.js";
import { type Path, valueAt } from "./values.js";

/** A table's header or a key with its value, and the whole path that it defines. */
interface Definition {
  readonly path: Path;
  readonly node: AST.TOMLTable | AST.TOMLKeyValue;
}

/** A TOML file in which removing a table is the exact inverse of the `set` calls that made it. */
export class TomlFile extends SettingsFile {
  constructor(path: string) {
    super(path);
    this.get([]);
  }

  get(path: Path): unknown {
    try {
      return valueAt(getStaticTOMLValue(this.#parse()), path);
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      throw this.problem(`line ${error.lineNumber}: it is not valid TOML (${error.message})`);
    }
  }

  /** Sets one key of a table. A new table goes at the end of the file. */
  set(table: Path, key: string, value: unknown): void {
    const path = [...table, key];
    if (isDeepStrictEqual(this.get(path), value)) return;
    const definitions = this.#definitions();
    const own = definitions.find((found) => isDeepStrictEqual(found.path, path))?.node;
    const header = definitions.find((found) => isDeepStrictEqual(found.path, table))?.node;
    const sibling = definitions.findLast(
      (found) => found.node.type === "TOMLKeyValue" && isDeepStrictEqual(found.path.slice(0, -1), table),
    )?.node;
    const pair = `${key} = ${tomlValue(value)}`;
    if (own?.type === "TOMLKeyValue") this.splice(...own.value.range, tomlValue(value));
    else if (sibling?.type === "TOMLKeyValue") this.#addAfter(sibling, pair);
    else if (header?.type === "TOMLTable") this.#addLine(header.key.range[1], pair);
    else this.#addTable(table, pair);
    this.#expect(path, value);
  }

  /** Adds a line above the first table: after the keys there, or else first but for a `#:schema` line. */
  addTopLine(line: string): void {
    const last = this.#parse().body[0].body.findLast(({ type }) => type === "TOMLKeyValue");
    if (last || this.text?.startsWith("#:")) this.#addLine(last?.range[1] ?? 0, line);
    else this.splice(0, 0, line + this.lineEnd.repeat(2));
  }

  /** Removes the lines that define `path` and all under it. Lines of comment between them stay. */
  remove(path: Path): void {
    for (const { node } of this.#definitionsUnder(path).reverse()) {
      if (node.parent.type === "TOMLInlineTable") continue;
      const isTable = node.type === "TOMLTable";
      const before = this.text?.slice(0, node.range[0]) ?? "";
      const after = this.text?.slice(this.#endOfLine((isTable ? node.key : node).range[1])) ?? "";
      const kept = before.replace(isTable ? /(\r?\n){0,2}[ \t]*$/ : /(\r?\n)?[ \t]*$/, "");
      this.text = before.includes("\n") ? kept + after : after.replace(/^(\r?\n){1,2}/, "");
    }
    this.#expect(path, undefined);
  }

  /** Gives the last key of `path` another name. */
  rename(path: Path, name: string): void {
    const value = this.get(path);
    for (const { path: whole, node } of this.#definitionsUnder(path).reverse()) {
      const { keys } = node.key;
      const key = keys[keys.length - 1 - (whole.length - path.length)];
      if (key) this.splice(...key.range, tomlKey(name));
    }
    this.#expect([...path.slice(0, -1), name], value);
  }

  #addAfter(sibling: AST.TOMLKeyValue, pair: string): void {
    const [start, end] = sibling.range;
    const dotted = this.text?.slice(start, sibling.key.keys.at(-1)?.range[0]);
    if (sibling.parent.type === "TOMLInlineTable") this.splice(end, end, `, ${dotted}${pair}`);
    else this.#addLine(end, dotted + pair);
  }

  #addLine(after: number, line: string): void {
    const end = this.#endOfLine(after);
    this.splice(end, end, this.lineEnd + line);
  }

  #addTable(table: Path, pair: string): void {
    const { lineEnd, text } = this;
    const lines = `[${dottedKey(table)}]${lineEnd}${pair}`;
    this.text = text
      ? text.replace(/(?:\r?\n)?$/, (end) => lineEnd + lineEnd + lines + end)
      : lines + lineEnd;
  }

  #endOfLine(offset: number): number {
    return offset + (this.text ?? "").slice(offset).search(/\r?\n|$/);
  }

  /** An inline table is closed to later lines, so an edit in or under one may not take. */
  #expect(path: Path, value: unknown): void {
    try {
      if (isDeepStrictEqual(this.get(path), value)) return;
    } catch {
      // The line numbers of edited text would mean nothing to the user.
    }
    throw this.problem(`cannot change ${dottedKey(path)}, since ${path[0]} is not written as [tables]`);
  }

  #definitionsUnder(path: Path): Definition[] {
    return this.#definitions().filter((found) => isDeepStrictEqual(found.path.slice(0, path.length), path));
  }

  #definitions(): Definition[] {
    return definitionsIn(this.#parse().body[0].body, []);
  }

  #parse(): AST.TOMLProgram {
    return parseTOML(this.text ?? "", { tomlVersion: "1.1" });
  }
}

/** In the order of the text. */
function definitionsIn(nodes: readonly Definition["node"][], above: Path): Definition[] {
  return nodes.flatMap((node) => {
    if (node.type === "TOMLTable")
      return [{ path: node.resolvedKey, node }, ...definitionsIn(node.body, node.resolvedKey)];
    const path = [...above, ...getStaticTOMLValue(node.key)];
    return [
      { path, node },
      ...(node.value.type === "TOMLInlineTable" ? definitionsIn(node.value.body, path) : []),
    ];
  });
}

/** JSON's strings, numbers and lists of them are TOML too, but for a raw DEL. */
export function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(", ")}]`;
  return JSON.stringify(value).replaceAll("\x7f", "\\u007f");
}

function tomlKey(key: string | number): string {
  return /^[\w-]+$/.test(`${key}`) ? `${key}` : tomlValue(key);
}

function dottedKey(path: Path): string {
  return path.map(tomlKey).join(".");
}
