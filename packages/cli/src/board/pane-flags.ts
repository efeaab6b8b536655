import { userInfo } from "node:os";
import { isatty } from "node:tty";
import { type Command, Option } from "commander";
import { warn } from "../terminal/output.js";

/** Who the caller is. The id is always taken as it stands, so that a new pane never passes for a similar one. */
export interface PaneFlags {
  readonly pane: string;
  readonly persona?: string;
}

/** A person at a terminal is their login name. A script or an agent must say who it is. */
export function paneOption(): Option {
  const option = new Option("--pane <id>", "who you are").env("POSTROOM_PANE");
  const login = isatty(0) && !isInAgentProgram() && loginName();
  return login ? option.default(login) : option;
}

/** A container often sets no `USER`, and may run under a user id that has no name. */
function loginName(): string | undefined {
  try {
    return process.env.USER || userInfo().username;
  } catch {
    return undefined;
  }
}

/** Claude Code and Codex set these for the commands that a model runs, which may have a terminal too. */
export function isInAgentProgram(): boolean {
  return Boolean(process.env.CLAUDECODE || process.env.CODEX_THREAD_ID);
}

export function asPane(command: Command, pane = paneOption()): Command {
  return command
    .addOption(pane.makeOptionMandatory())
    .addOption(new Option("--persona <name>", "the name to show").env("POSTROOM_PERSONA"));
}

/** For a command that supervises: outside an agent program, a script that names no pane acts for its user too. */
export function asPaneOrPerson(command: Command): Command {
  return asPane(command, isInAgentProgram() ? paneOption() : paneOption().default(loginName() || "human"));
}

/** The fields of a request that say who makes it. */
export interface Actor {
  readonly paneId: string;
  readonly persona: string;
  readonly person: boolean;
}

export function actorOf(command: Command): Actor {
  // Only a person may name no pane.
  const person = command.getOptionValueSource("pane") === "default";
  const { pane: paneId = "", persona = person ? paneId : "" } = command.opts<Partial<PaneFlags>>();
  return { paneId, persona, person };
}

export function warnUnlessDurable({ durable }: { readonly durable: boolean }): void {
  if (!durable) warn("It is shown but not stored: the board is live-only.");
}
