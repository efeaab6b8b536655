import type { ChatClient } from "@postroom/client";
import type { Command } from "commander";
import { withChat } from "../remote.js";
import { confirm, requireTerminal } from "../terminal/confirm.js";
import { count } from "../terminal/format.js";
import { show } from "../terminal/output.js";
import { type Progress, withProgress } from "../terminal/progress.js";

export interface ErasingFlags {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
}

/** One go at an erasure: the dry run that comes before the question, or the real one. */
export interface Pass {
  readonly chat: ChatClient;
  readonly call: { readonly signal: AbortSignal; readonly timeoutMs?: number };
  readonly dryRun: boolean;
  readonly progress: Progress;
}

export interface Outcome {
  /** What --json prints. */
  readonly value: object;
  /** What follows the verb, such as "3 messages (20 bytes) in lobby". */
  readonly what: string;
  /** Further lines of the report. */
  readonly notes?: readonly string[];
}

const DONE = { erase: "erased", trim: "trimmed", destroy: "destroyed" } as const;

export function withErasingFlags(command: Command): Command {
  return command
    .option("-y, --yes", "do not ask first")
    .option("--dry-run", "only say what would go")
    .addHelpText(
      "after",
      '\nIt needs an admin token, and allow_erase|true in chatstore.conf. "postroom chat compact" then removes\nthe stored bytes.',
    );
}

/** Says what would go and asks, unless a flag says otherwise. Then it erases, and prints what went. */
export function erasing(
  group: Command,
  verb: keyof typeof DONE,
  { yes, dryRun = false }: ErasingFlags,
  run: (pass: Pass) => Promise<Outcome>,
): Promise<void> {
  const asks = !yes && !dryRun;
  if (asks) requireTerminal();
  return withChat(group, async (chat, call) => {
    const pass = (dry: boolean) => withProgress((progress) => run({ chat, call, dryRun: dry, progress }));
    if (asks) await confirm(`This would ${verb} ${(await pass(true)).what}, for good. Go on?`);
    const { value, what, notes = [] } = await pass(dryRun);
    await show(group.opts(), { ...value, dryRun }, [
      `${dryRun ? `would ${verb}` : DONE[verb]} ${what}`,
      ...notes,
    ]);
  });
}

export function amount(messages: number, bytes: number): string {
  return `${count(messages, "message")} (${count(bytes, "byte")})`;
}
