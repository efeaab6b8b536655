import { readFileSync } from "node:fs";
import { join } from "node:path";
import { problemOf } from "@postroom/shared/system-error";
import { printable } from "@postroom/shared/text";
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { addServiceCommands } from "./admin/service-commands.js";
import { addTokenCommands } from "./admin/token-commands.js";
import { addWebCommand } from "./admin/web-command.js";
import { addConnectingCommands } from "./agent/commands.js";
import { addBoardCommands } from "./board/commands.js";
import { addChatCommands } from "./chat/commands.js";
import { Exit } from "./exit.js";

const EXAMPLES = `
Examples:
  postroom serve                              run both services
  postroom serve --web                        the same, with a live page of the board
  postroom chat open lobby
  postroom chat send lobby hello --sender alice
  postroom chat tail lobby --member bob       print and ack what bob has missed
  postroom board post "tests pass" --pane p1 --persona tester --kind milestone
  postroom board tail --follow
  postroom board setup                        print the settings that connect an agent

Exit codes:
  0         done, or the reader of the output closed the pipe
  1         refused, unreachable or mistyped; standard error says which
  3         "board tasks take" found no task to be had
  124       "board wait", or a command with --wait, reached its --timeout
  130, 143  a chat or board command was stopped by Ctrl-C or SIGTERM

An empty variable counts as not set. NO_COLOR turns colour off, and FORCE_COLOR on. Control characters
in anyone's text are printed as escapes. Where "-" is standard input, a file of that name is ./-.`;

/** Runs the `postroom` command and gives its exit code. `packageRoot` is the folder that holds the shipped conf/. */
export async function main(packageRoot: string, args: readonly string[]): Promise<number> {
  const { version, description } = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8"));
  const program = new Command("postroom")
    .description(description)
    .version(version)
    .exitOverride()
    .addHelpText("after", EXAMPLES)
    .configureOutput({ outputError: (text, write) => write(printableLines(text)) });
  addServiceCommands(program, join(packageRoot, "conf"));
  addWebCommand(program, join(packageRoot, "conf"));
  addTokenCommands(program);
  addChatCommands(program, join(packageRoot, "conf"));
  const board = addBoardCommands(program);
  addConnectingCommands(program, board, { packageRoot, version });
  // Otherwise a text such as "-Very good" is read as -V, and the command succeeds with nothing sent.
  // This is set last so that the groups do not inherit it: their options may follow the subcommand.
  program.enablePositionalOptions(!args.some((word) => word === "--version" || word === "-V"));
  // A variable that is set to nothing, as a template leaves it, counts as not set.
  for (const name of ["FORCE_COLOR", "NO_COLOR", ...variablesOf(program)])
    if (process.env[name] === "") delete process.env[name];
  // A failed write is reported to the writer, by `write`.
  process.stdout.on("error", () => {});
  try {
    await program.parseAsync(args, { from: "user" });
    return 0;
  } catch (error) {
    if (error instanceof Exit) return error.code;
    // commander has printed its own message, or the help.
    if (error instanceof CommanderError && !(error instanceof InvalidArgumentError)) return error.exitCode;
    console.error(printableLines(problemOf(error)));
    return 1;
  }
}

function variablesOf({ options, commands }: Command): string[] {
  return [...options.flatMap(({ envVar }) => envVar ?? []), ...commands.flatMap(variablesOf)];
}

function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}
