import type { Command } from "commander";

export interface TextFlags {
  readonly text?: string;
}

const DASHES = `
The text "-" stands for standard input. To send a dash, or a text that starts with one, write --text=TEXT.`;
const HINT = "(a text that starts with a dash is written --text=TEXT)\n";

/** Adds `--text` to a command whose last argument is `[text]`. */
export function takingText(command: Command): Command {
  const { outputError } = command.configureOutput();
  return command
    .option("--text <text>", "the text exactly as given, even if it is or starts with a dash")
    .addHelpText("after", DASHES)
    .configureOutput({
      outputError: (error, write) =>
        outputError?.(error.includes("unknown option") ? error + HINT : error, write),
    });
}

/** The text on the command line, or undefined if it is to be read from standard input. */
export function givenText(argument: string | undefined, { text }: TextFlags): string | undefined {
  if (text === undefined) return argument === "-" ? undefined : argument;
  if (argument !== undefined) throw new Error("give the text once: as an argument, or with --text");
  return text;
}
