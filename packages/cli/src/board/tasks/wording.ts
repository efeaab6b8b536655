import type { Task, TaskCounts } from "@postroom/client";
import { nameOf } from "@postroom/client/agent/directory";
import { awaitedBy } from "@postroom/client/agent/hold-ups";
import { andMore } from "@postroom/client/agent/quoting";
import { TASK_STATES } from "@postroom/client/agent/task-states";
import { count } from "../../terminal/format.js";

const IDS_SHOWN = 5;

export function totalOf(counts: TaskCounts): number {
  return TASK_STATES.reduce((total, state) => total + counts[state], 0);
}

/** Such as "8 tasks: 5 waiting, 1 in review, 2 done". */
export function tallyOf(counts: TaskCounts): string {
  const parts = TASK_STATES.filter((state) => counts[state] > 0).map(
    (state) => `${counts[state].toLocaleString("en-US")} ${state === "review" ? "in review" : state}`,
  );
  return parts.length > 0 ? `${count(totalOf(counts), "task")}: ${parts.join(", ")}` : "no tasks";
}

export function idsOf(ids: readonly string[]): string {
  return andMore(ids.slice(0, IDS_SHOWN), ids.length);
}

/** Such as "is in review with ann", to follow a task's id. */
export function situationOf(task: Task): string {
  if (task.state === "failed") return "has failed";
  if (task.state === "active") return `is active with ${nameOf(task)}`;
  return task.state === "review" ? `is in review with ${nameOf(task)}` : `is ${task.state}`;
}

/** Words to follow "waits for", or "" if nothing stands in the task's way. */
export function waitOf(task: Task, holdUp: Task | undefined): string {
  const { state, obstacle } = task;
  if (obstacle) {
    const { files, name, taskId } = obstacle;
    return `${files[0] || name}, which overlaps what ${nameOf(obstacle)} holds${taskId && ` for ${taskId}`}`;
  }
  return state === "waiting" ? awaitedBy(task, holdUp, idsOf) : "";
}
