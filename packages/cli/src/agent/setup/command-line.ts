import { basename } from "node:path";
import { parse } from "shell-quote";
import { fieldsOf, itemsOf } from "./values.js";

/** A run of `postroom`, as found in an agent program's settings. */
export interface Invocation {
  /** What is executed: Node, npx or `postroom` itself. */
  readonly executable: string;
  /** The script that Node is given, if it is Node. */
  readonly script: string | undefined;
  /** The words after `postroom`. */
  readonly args: readonly string[];
}

export function shellLine(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** The run of `postroom mcp` that an MCP server's entry is, if it is one. */
export function serverInvocation(entry: unknown): Invocation | undefined {
  const { command, args } = fieldsOf(entry);
  const found = invocationOf([command, ...itemsOf(args)]);
  return found?.args[0] === "mcp" ? found : undefined;
}

/** The run of `postroom board hook` that a hook is. A shell line that does more than that is the user's own. */
export function hookInvocation(hook: unknown): Invocation | undefined {
  const { command } = fieldsOf(hook);
  const found = typeof command === "string" ? invocationOf(shellWords(command)) : undefined;
  return found?.args[0] === "board" && found.args.includes("hook") ? found : undefined;
}

function shellWords(line: string): unknown[] {
  try {
    return parse(line, (name) => process.env[name] ?? `$${name}`);
  } catch {
    return [];
  }
}

function invocationOf(words: readonly unknown[]): Invocation | undefined {
  if (!words.every((word) => typeof word === "string")) return undefined;
  const [executable = ""] = words;
  const isNode = executable === process.execPath || /^node(js)?[-\d.]*(\.exe)?$/.test(basename(executable));
  const isRunner = isNode || basename(executable) === "npx";
  const at = isRunner ? words.findIndex((word, index) => index > 0 && !word.startsWith("-")) : 0;
  if (!/^postroom(\.js|@.+)?$/.test(basename(words[at] ?? ""))) return undefined;
  return { executable, script: isNode ? words[at] : undefined, args: words.slice(at + 1) };
}
