import { BoardService, type TakeTaskRequest } from "@postroom/contracts/board";
import { isRefusal } from "@postroom/shared/refusal";
import { HELD_STATES } from "../agent/task-states.js";
import type { CallOptions } from "../options.js";
import type { Request } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { longPoll } from "./long-poll.js";
import type { TakenTask } from "./types.js";

const { takeTask, listTasks } = BoardService.method;

type Take = Request<TakeTaskRequest, "paneId">;

/**
 * The board ends a wait with no task both at its own time limit and when the pane is handed one. What the pane
 * holds tells the two apart, and shows a hand-over that came while the client was cut off.
 */
export async function awaitTask(
  connection: Connection,
  request: Take,
  options: CallOptions | undefined,
): Promise<TakenTask> {
  let heldBefore: ReadonlySet<string> | undefined;
  const taken = await longPoll(connection, takeTask, request, options, {
    async isFinal(answer, signal) {
      if (answer.task) return true;
      const held = await heldBy(connection, request, signal);
      const before = heldBefore ?? held;
      heldBefore = held;
      if ([...held].every((key) => before.has(key))) return false;
      // The hand-over may have come after the answer, whose counts would then leave it out.
      const counting = { session: request.session, project: request.project, pageSize: 1, brief: true };
      answer.counts = (await connection.unary(listTasks, counting, { signal, timeoutMs: Infinity })).counts;
      return true;
    },
    isNotYet: (error) => isRefusal(error, "TASK_NOT_READY") && error.metadata.cause !== "done",
  });
  return taken as TakenTask;
}

async function heldBy(
  connection: Connection,
  { session, paneId }: Take,
  signal: AbortSignal,
): Promise<Set<string>> {
  const request = { session, allProjects: true, states: HELD_STATES, brief: true };
  const tasks = connection.list(listTasks, request, { signal, timeoutMs: Infinity }, (page) => page.tasks);
  const held = new Set<string>();
  for await (const task of tasks) if (task.paneId === paneId) held.add(task.threadId);
  return held;
}
