import type { Board } from "../state/board.js";

/** The board has refused this tab, so what the tab still holds of it is not for showing. */
export function isShutOut({ problem }: Board): boolean {
  return problem.value !== undefined && problem.value.kind !== "away";
}

export function waitingAt(board: Board): number {
  return isShutOut(board) ? 0 : board.waitingCount.value;
}
