import { join } from "node:path";
import { type Command, Option } from "commander";
import { addBoardFlags } from "../board/session.js";
import { clientOptions } from "../remote-flags.js";
import { HOOK_SECONDS, HOOK_SECONDS_MAX, type HookFlags } from "./hook/flags.js";
import { PROGRAMS, type Program } from "./hook-entries.js";

/** A board that is away must be a quick error to a model. */
const MCP_CALL_SECONDS = 5;

const HOOK_HELP = `
It is for an agent program to run; "postroom board setup" prints the settings. It exits 0 whatever goes
wrong. Its --timeout is for the whole run, and unless given is ${HOOK_SECONDS}, or up to ${HOOK_SECONDS_MAX} on a busy machine.`;

/** Adds the commands that connect an agent program: `mcp`, `board hook`, `board setup` and `board doctor`. */
export function addConnectingCommands(
  program: Command,
  board: Command,
  { packageRoot, version }: { readonly packageRoot: string; readonly version: string },
): void {
  const mcp = withIdentity(program.command("mcp")).description(
    "serve the board's tools to an agent, over MCP on standard input and output",
  );
  addBoardFlags(mcp, MCP_CALL_SECONDS).action(async (flags: HookFlags) => {
    const { serveMcp } = await import("@postroom/mcp/serve");
    await serveMcp({
      client: clientOptions(flags),
      session: flags.session,
      identity: flags,
      version,
    });
  });

  // The entry point runs a hook before commander is loaded, so this gives only its help.
  withIdentity(board.command("hook"))
    .description("keep an agent's state true and hand it its unread posts, given a hook's JSON")
    .option("--wake", "wait in the background instead, and wake the agent when a post comes for it")
    .option("--codex", "the agent is Codex, which is woken through its queue")
    .addHelpText("after", HOOK_HELP);

  const script = join(packageRoot, "bin", "postroom.js");
  withIdentity(board.command("setup"))
    .description("print the settings that connect Claude Code and Codex, or write them")
    .addArgument(board.createArgument("[program]", "only this one's").choices(PROGRAMS))
    .addOption(new Option("--write", "merge them into the program's own files").conflicts(["undo", "remove"]))
    .option("--undo", "take them out of its files again")
    .addOption(new Option("--remove", "the same as --undo").implies({ undo: true }))
    .action(async (only: Program | undefined, _flags: unknown, command: Command) => {
      const { runSetup } = await import("./setup/command.js");
      await runSetup(script, only, command);
    });

  board
    .command("doctor")
    .description(
      "say what keeps Claude Code and Codex from the board, and how to mend it; exits 1 if anything does",
    )
    .addArgument(board.createArgument("[program]", "only this one").choices(PROGRAMS))
    .action(async (only: Program | undefined, _flags: unknown, command: Command) => {
      const { runDoctor } = await import("./doctor/command.js");
      await runDoctor(only, command);
    });
}

function withIdentity(command: Command): Command {
  return command
    .addOption(
      new Option("--pane <id>", "who the agent is (default: made up from its folder)").env("POSTROOM_PANE"),
    )
    .addOption(new Option("--persona <name>", "the name to show").env("POSTROOM_PERSONA"));
}
