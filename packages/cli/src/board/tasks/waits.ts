// What a task waits for.

import type { Task } from "@postroom/client";
import { nameOf } from "@postroom/client/agent/directory";
import { awaitedBy } from "@postroom/client/agent/hold-ups";
import { idsOf } from "./wording.js";

/** Words to follow "waits for", or "" if nothing stands in the task's way. */
export function waitOf(task: Task, holdUp: Task | undefined): string {
  const { state, obstacle } = task;
  if (obstacle) {
    const { files, name, taskId } = obstacle;
    return `${files[0] || name}, which overlaps what ${nameOf(obstacle)} holds${taskId && ` for ${taskId}`}`;
  }
  return state === "waiting" ? awaitedBy(task, holdUp, idsOf) : "";
}
