import { BoardService } from "@postroom/contracts/board";
import type { ServiceDefinition } from "@postroom/server/service";
import { type BoardRows, boardConflicts, boardRows } from "./conf.js";
import { openBoard } from "./open.js";

export const definition: ServiceDefinition<BoardRows> = {
  name: "board",
  service: BoardService,
  confFile: "board.conf",
  envPrefix: "POSTROOM_BOARD_",
  rows: boardRows,
  conflicts: boardConflicts,
  open: openBoard,
};
