import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { collect } from "../parse.js";
import { print, warn } from "../terminal/output.js";

interface Flags {
  readonly level: string;
  readonly prefix?: string[];
  readonly file: string;
}

export function addTokenCommands(program: Command): void {
  program
    .command("token")
    .description("work with bearer tokens")
    .command("new")
    .description("print a new token, and add its hash to the tokens file")
    .argument("<name>", "who holds it; refusals name it")
    .option("--level <level>", "look, read, write or admin", "read")
    .option("--prefix <prefix>", "only rooms and sessions that start with this; may be repeated", collect)
    .option("--file <file>", "the file that the row auth_tokens_file names", "conf/tokens")
    .action(newToken);
}

async function newToken(name: string, { level, prefix = [], file }: Flags): Promise<void> {
  if (file === "-") throw new Error("--file must name a file, since the token goes to standard output");
  const { mintToken, readTokenFile } = await import("@postroom/server/access/token-file");
  const { token, line } = mintToken(name, level, prefix);
  const exists = existsSync(file);
  if (exists && readTokenFile(file).some(({ grant }) => grant.name === name)) {
    throw new Error(`${file} already has a token named ${quote(name)}; remove its line to replace it`);
  }
  const lineIsOpen = exists && /[^\n]$/.test(readFileSync(file, "utf8"));
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${lineIsOpen ? "\n" : ""}${line}\n`, { mode: 0o600 });
  await print(token);
  warn(`Added to ${file}. The token is not shown again.`);
  warn(`Set the row auth_tokens_file|${file}, or send SIGHUP to a server that has it.`);
}
