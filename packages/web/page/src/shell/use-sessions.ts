import type { Page } from "@postroom/web/protocol/common";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { usePolled } from "../state/use-polled.js";

const SESSIONS_POLL_MS = 5000;

/** The names, as listed since the stream last started. Nothing is asked of a board that cannot be followed. */
export function useSessions(board: Board): Page<string> | undefined {
  const kind = board.problem.value?.kind;
  const asks = kind ? kind === "forbidden" || kind === "refused" : board.starts.value > 0;
  return usePolled(
    `${asks} ${board.starts.value} ${board.isEmpty.value}`,
    async (signal) => (asks ? call("sessions", {}, signal) : undefined),
    SESSIONS_POLL_MS,
  ).value;
}
