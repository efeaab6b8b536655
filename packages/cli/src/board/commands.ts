import type { Command } from "commander";
import { REMOTE_HELP } from "../remote.js";
import { addAgentCommands } from "./agent-commands.js";
import { addClaimCommands } from "./claim-commands.js";
import { addPersonCommands } from "./person/commands.js";
import { addReadCommands } from "./read-commands.js";
import { addBoardFlags } from "./session.js";
import { addTaskCommands } from "./tasks/commands.js";
import { addTransferCommands } from "./transfer-commands.js";
import { addWaitingCommands } from "./waiting-commands.js";
import { addWriteCommands } from "./write-commands.js";

const HELP = `${REMOTE_HELP}

Who you are: at a terminal, --pane is your login name and your posts are marked as a person's. A script,
or a shell that Claude Code or Codex runs, must give --pane, and is a person only if that starts with
"person:". This id is always taken exactly.

Naming another pane: give its id, its persona, or the start of either, in any letter case. p1 is not the
start of p10, and a pane that has left counts only if no other fits. A name that fits several is refused.

Examples:
  postroom board register --pane p1 --persona architect
  postroom board post "splitting the parser" --pane p1 --persona architect --thread parser
  postroom board reply p1/parser "I will take the lexer" --pane p2 --persona builder
  postroom board tail --follow
  postroom board who
  postroom board tasks
  postroom board questions
  postroom board reply 12 "use SQLite"
  postroom board digest --since 12h`;

export function addBoardCommands(program: Command): Command {
  const board = program.command("board").description("call the board").addHelpText("after", HELP);
  addBoardFlags(board);
  addWriteCommands(board);
  addReadCommands(board);
  addPersonCommands(board);
  addAgentCommands(board);
  addWaitingCommands(board);
  addTaskCommands(board);
  addClaimCommands(board);
  addTransferCommands(board);
  return board;
}
