import { createInterface } from "node:readline/promises";
import { printable } from "@postroom/shared/text";
import { Exit } from "../exit.js";

/** Refuses at once where nobody could be asked, so that a script fails before any slow work. */
export function requireTerminal(): void {
  if (!process.stdin.isTTY)
    throw new Error("this cannot be undone, and there is no terminal to ask at; add --yes, or try --dry-run");
}

/** Asks on the terminal, and ends the command with code 1 unless the answer is yes. */
export async function confirm(question: string): Promise<void> {
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => lines.once("close", () => resolve("")));
  const answer = await Promise.race([
    lines.question(`${printable(question)} [y/N] `).catch(() => ""),
    closed,
  ]);
  lines.close();
  if (/^y(es)?$/i.test(answer.trim())) return;
  console.error("Nothing was changed.");
  throw new Exit(1);
}
