import type { Task, TaskCounts } from "@postroom/client";
import { nameOf } from "@postroom/client/agent/directory";
import { TASK_STATES } from "@postroom/client/agent/task-states";
import { count } from "../../terminal/format.js";

export const STATES = TASK_STATES;
export const HELD_STATES = ["active", "review"];

const IDS_SHOWN = 5;

export function totalOf(counts: TaskCounts): number {
  return STATES.reduce((total, state) => total + counts[state], 0);
}

/** Such as "8 tasks: 5 waiting, 1 in review, 2 done". */
export function tallyOf(counts: TaskCounts): string {
  const parts = STATES.filter((state) => counts[state] > 0).map(
    (state) => `${counts[state].toLocaleString("en-US")} ${state === "review" ? "in review" : state}`,
  );
  return parts.length > 0 ? `${count(totalOf(counts), "task")}: ${parts.join(", ")}` : "no tasks";
}

export function idsOf(ids: readonly string[]): string {
  const more = ids.length - IDS_SHOWN;
  return `${ids.slice(0, IDS_SHOWN).join(", ")}${more > 0 ? ` and ${more.toLocaleString("en-US")} more` : ""}`;
}

/** Such as "is in review with ann", to follow a task's id. */
export function situationOf(task: Task): string {
  if (task.state === "failed") return "has failed";
  if (task.state === "active") return `is active with ${nameOf(task)}`;
  return task.state === "review" ? `is in review with ${nameOf(task)}` : `is ${task.state}`;
}
