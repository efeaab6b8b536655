// What a task waits for.

import type { Task } from "@postroom/client";
import { nameOf } from "../directory.js";
import { idsOf } from "./wording.js";

/** By id, a failed or cancelled task that each waits for, however far down. `tasks` are of one project. */
export function holdUpsIn(tasks: readonly Task[]): Map<string, Task> {
  const dependents = new Map<string, string[]>(tasks.map(({ id }) => [id, []]));
  for (const { id, state, waitsFor } of tasks)
    if (state === "waiting") for (const other of waitsFor) dependents.get(other)?.push(id);
  const stopped = tasks.filter(({ state }) => state === "failed" || state === "cancelled");
  const causes = new Map(stopped.map((task) => [task.id, task]));
  // A map's loop also visits the entries that are added on the way.
  for (const [id, cause] of causes)
    for (const other of dependents.get(id) ?? []) if (!causes.has(other)) causes.set(other, cause);
  return causes;
}

/** Words to follow "waits for", or "" if nothing stands in the task's way. */
export function waitOf({ state, waitsFor, obstacle }: Task, holdUp: Task | undefined): string {
  if (obstacle) {
    const { files, name, taskId } = obstacle;
    return `${files[0] || name}, which ${nameOf(obstacle)} holds${taskId && ` for ${taskId}`}`;
  }
  if (state !== "waiting") return "";
  if (!holdUp) return idsOf(waitsFor);
  const fate = holdUp.state === "failed" ? "which has failed" : "which is cancelled";
  const isOnly = waitsFor.length === 1 && waitsFor[0] === holdUp.id;
  return isOnly ? `${holdUp.id}, ${fate}` : `${idsOf(waitsFor)}; held back by ${holdUp.id}, ${fate}`;
}
