import { isDeepStrictEqual } from "node:util";
import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { SettingsFile } from "./settings-file.js";
import { type Path, valueAt } from "./values.js";

/**
 * A JSON file in which `remove` is the exact inverse of `set` and `append`. The library's own edits are not
 * used, since they format the neighbouring lines again.
 */
export class JsonFile extends SettingsFile {
  /**
   * The text of each object or list that was empty before an edit filled it, by its path as JSON. One that
   * `remove` empties gets this text back, or is itself removed if it has none.
   */
  empties: Record<string, string> = {};

  constructor(path: string) {
    super(path);
    this.#root();
  }

  get(path: Path): unknown {
    return this.text?.trim() ? valueAt(JSON.parse(this.text), path) : undefined;
  }

  /** Adds the objects and lists that lead to `path`, if they are missing. */
  set(path: Path, value: unknown): void {
    if (isDeepStrictEqual(this.get(path), value)) return;
    const node = this.#find(path);
    const step = path.at(-1);
    if (node) {
      const old = this.#textOf(node);
      const indent = old.includes("\n") ? this.#indentAt(node.offset) : undefined;
      this.splice(node.offset, endOf(node), this.#format(value, indent));
    } else if (step === undefined) {
      this.text = this.#format(value, "") + (this.text ?? "\n");
    } else {
      const above = path.slice(0, -1);
      const parent = this.#find(above);
      if (parent) this.#add(parent, above, step, value);
      else this.set(above, typeof step === "number" ? [value] : { [step]: value });
    }
  }

  append(path: Path, value: unknown): void {
    this.set([...path, this.#find(path)?.children?.length ?? 0], value);
  }

  remove(path: Path): void {
    const node = this.#find(path);
    if (!node) return;
    const member = node.parent?.type === "property" ? node.parent : node;
    const { parent } = member;
    if (!parent) {
      this.splice(node.offset, endOf(node));
      return;
    }
    const members = parent.children ?? [];
    const index = members.indexOf(member);
    const [previous, next] = [members[index - 1], members[index + 1]];
    const empty = this.empties[JSON.stringify(path.slice(0, -1))];
    if (previous) this.splice(endOf(previous), endOf(member));
    else if (next) this.splice(member.offset, next.offset);
    else if (empty) this.splice(parent.offset, endOf(parent), empty);
    else this.remove(path.slice(0, -1));
  }

  #add(parent: Node, path: Path, step: string | number, value: unknown): void {
    const key = typeof step === "string" ? `${JSON.stringify(step)}: ` : "";
    const last = parent.children?.at(-1);
    if (!last) {
      this.empties[JSON.stringify(path)] = this.#textOf(parent);
      const filled = key ? { [step]: value } : [value];
      this.splice(parent.offset, endOf(parent), this.#format(filled, this.#indentAt(parent.offset)));
      return;
    }
    const isOnOwnLine = this.text?.slice(parent.offset, last.offset).includes("\n");
    const indent = isOnOwnLine ? this.#indentAt(last.offset) : undefined;
    const gap = isOnOwnLine ? this.lineEnd + indent : " ";
    this.splice(endOf(last), endOf(last), `,${gap}${key}${this.#format(value, indent)}`);
  }

  /** On one line if there is no `indent`. */
  #format(value: unknown, indent: string | undefined): string {
    if (indent === undefined) return JSON.stringify(value);
    const unit = /^[ \t]+(?=")/m.exec(this.text ?? "")?.[0] ?? "  ";
    return JSON.stringify(value, null, unit).replaceAll("\n", this.lineEnd + indent);
  }

  #indentAt(offset: number): string {
    const before = this.text?.slice(0, offset) ?? "";
    return /^[ \t]*/.exec(before.slice(before.lastIndexOf("\n") + 1))?.[0] ?? "";
  }

  #textOf(node: Node): string {
    return this.text?.slice(node.offset, endOf(node)) ?? "";
  }

  /** Throws if the way leads through a value of the wrong type, or a key that stands twice. */
  #find(path: Path): Node | undefined {
    let node = this.#root();
    for (const [depth, step] of path.entries()) {
      if (!node) return undefined;
      const isIndex = typeof step === "number";
      if (node.type !== (isIndex ? "array" : "object")) {
        const name = path.slice(0, depth).join(".");
        throw this.#problemAt(node.offset, `${name} must be ${isIndex ? "a list" : "an object"}`);
      }
      const members = node.children ?? [];
      const [first, second] = members.filter(({ children }) => children?.[0]?.value === step);
      if (second && !isIndex) throw this.#problemAt(second.offset, `"${step}" is given twice`);
      node = isIndex ? members[step] : first?.children?.[1];
    }
    return node;
  }

  #root(): Node | undefined {
    const errors: ParseError[] = [];
    const root = parseTree(this.text ?? "", errors, { disallowComments: true, allowEmptyContent: true });
    const [first] = errors;
    if (first) {
      const cause = printParseErrorCode(first.error).replace(/\B(?=[A-Z])/g, " ");
      throw this.#problemAt(first.offset, `it is not valid JSON (${cause.toLowerCase()})`);
    }
    if (root && root.type !== "object") throw this.problem("it must hold a JSON object");
    return root;
  }

  #problemAt(offset: number, cause: string): Error {
    return this.problem(`line ${this.text?.slice(0, offset).split("\n").length}: ${cause}`);
  }
}

function endOf(node: Node): number {
  return node.offset + node.length;
}
