import type { Command } from "commander";
import { show, warn } from "../../terminal/output.js";
import type { HookFlags } from "../hook/flags.js";
import { PROGRAMS, type Program } from "../hook-entries.js";
import { apply } from "./apply.js";
import { CodexFiles } from "./codex-files.js";
import { settingsLines, undoneLines, writtenLines } from "./printed.js";
import { settingsFor } from "./settings.js";

interface SetupFlags extends HookFlags {
  readonly json?: boolean;
  readonly write?: boolean;
  readonly undo?: boolean;
}

/** Runs `board setup`. `script` is the path of the `postroom` command. */
export async function runSetup(
  script: string,
  program: Program | undefined,
  command: Command,
): Promise<void> {
  const flags = command.optsWithGlobals<SetupFlags>();
  if (!flags.write && !flags.undo) {
    const settings = settingsFor(script, flags);
    const lines = settingsLines(settings, program ? [program] : PROGRAMS, flags);
    return show(flags, program ? settings[program] : settings, lines);
  }
  if (!program) throw new Error(`name the program whose files are to change: ${PROGRAMS.join(" or ")}`);
  if (flags.undo) {
    const files = apply(program, "undo");
    return show(flags, { program, files }, undoneLines(program, files));
  }
  // These variables name the one agent of this shell, while the files are for all of the user's agents.
  const typed = (name: "pane" | "persona") =>
    command.getOptionValueSource(name) === "cli" ? flags[name] : undefined;
  const written = { ...flags, pane: typed("pane"), persona: typed("persona") };
  const files = apply(program, settingsFor(script, written));
  await show(flags, { program, files }, writtenLines(program, files, written));
  const ignored = program === "codex" && new CodexFiles().whyHooksAreIgnored();
  if (ignored) warn(`But ${ignored}. Take that out.`);
}
