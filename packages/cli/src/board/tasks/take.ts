import type { Task } from "@postroom/client";
import { HELD_STATES } from "@postroom/client/agent/task-states";
import { isRefusal } from "@postroom/shared/refusal";
import { Exit } from "../../exit.js";
import { warn } from "../../terminal/output.js";
import { projectLabel } from "../project.js";
import { TIMED_OUT, waitMsOf } from "../waiting-commands.js";
import type { Context } from "./context.js";
import { warnOfOtherProjects } from "./list.js";
import { showTask } from "./show.js";
import { tallyOf } from "./wording.js";

const NONE = 3;
/** A task that is handed over just as a wait begins does not end it, and is found after this long. */
const WAIT_SLICE_MS = 30_000;

export async function takeTask(
  context: Context,
  { id, wait }: { id?: string; wait?: boolean },
): Promise<void> {
  const { board, session, project, call, group } = context;
  const waitMs = wait ? waitMsOf(group) : 0;
  // A wait outlasts a board that is away.
  const patient = { ...context, call: { ...call, timeoutMs: waitMs + group.opts().timeout * 1000 } };
  if (wait) await warnOfOtherProjects(context);
  const task = await (id === undefined ? nextTask(patient, waitMs) : namedTask(patient, id, waitMs));
  if (task) return showTask(context, task);
  const counts = await board.countTasks({ session, project }, call);
  warn(`No task can be taken. ${projectLabel(project)} has ${tallyOf(counts)}.`);
  if (!wait) await warnOfOtherProjects(context);
  throw new Exit(wait ? TIMED_OUT : NONE);
}

async function nextTask(context: Context, waitMs: number): Promise<Task | undefined> {
  const { board, session, project, actor, call } = context;
  const endMs = performance.now() + waitMs;
  for (;;) {
    const { paneId } = actor;
    for await (const task of board.listTasks({ session, project, paneId, states: HELD_STATES }, call)) {
      if (task.paneId !== paneId) continue;
      warn(`${paneId} holds ${task.id} already, so it comes first.`);
      return task;
    }
    const sliceMs = Math.min(Math.max(0, Math.ceil(endMs - performance.now())), WAIT_SLICE_MS);
    // The command ends at once, so it cannot keep the pane seen.
    const { task } = await board.takeTask({ session, project, ...actor, waitMs: sliceMs, unseenMs: 0 }, call);
    if (task || performance.now() >= endMs) return task;
  }
}

async function namedTask(context: Context, id: string, waitMs: number): Promise<Task | undefined> {
  const { board, session, project, actor, call } = context;
  try {
    return (await board.takeTask({ session, project, ...actor, id, waitMs, unseenMs: 0 }, call)).task;
  } catch (error) {
    if (!isRefusal(error, "TASK_NOT_READY") || error.metadata.cause === "unknown") throw error;
    warn(error.message);
    throw new Exit(waitMs > 0 && error.metadata.cause !== "done" ? TIMED_OUT : NONE);
  }
}
