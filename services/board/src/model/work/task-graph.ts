// Whether new tasks fit with each other, and with those that their project has.

import { quote } from "@postroom/shared/text";
import type { TaskFields, TaskSet } from "./task.js";
import type { Tasks } from "./tasks.js";

type NewTasks = Pick<TaskSet, "project" | "tasks">;

const CYCLE_IDS_SHOWN = 12;

/** A repeated id or a cycle. */
export function clashIn(known: Tasks, { project, tasks }: NewTasks): string | undefined {
  const byId = new Map<string, TaskFields>();
  for (const task of tasks) {
    if (known.find(project, task.id))
      return `the project already has a task ${quote(task.id)}; choose another id`;
    if (byId.has(task.id)) return `the plan has the id ${quote(task.id)} twice`;
    byId.set(task.id, task);
  }
  const cycle = cycleIn(byId);
  const shown = cycle?.slice(0, CYCLE_IDS_SHOWN).map((id) => quote(id));
  return (
    shown &&
    `the plan has a cycle: ${shown.join(" depends on ")}${shown.length === cycle?.length ? "" : ", and so on"}`
  );
}

export function unknownIn(known: Tasks, { project, tasks }: NewTasks): string | undefined {
  const ids = new Set(tasks.map(({ id }) => id));
  for (const { id, dependsOn } of tasks) {
    const unknown = dependsOn.find((other) => !ids.has(other) && !known.find(project, other));
    if (unknown !== undefined)
      return `task ${quote(id)} depends on ${quote(unknown)}, but the project has no such task`;
  }
  return undefined;
}

/** The ids along a cycle, with the first again at the end. It keeps its own stack, since a chain may be long. */
function cycleIn(byId: ReadonlyMap<string, TaskFields>): string[] | undefined {
  const cleared = new Set<string>();
  const path: string[] = [];
  const onPath = new Set<string>();
  const pending: Iterator<string>[] = [byId.keys()];
  for (let ids = pending.at(-1); ids; ids = pending.at(-1)) {
    const { done, value: id } = ids.next();
    if (done) {
      pending.pop();
      const left = path.pop() ?? "";
      onPath.delete(left);
      cleared.add(left);
    } else if (onPath.has(id)) return [...path.slice(path.indexOf(id)), id];
    else if (!cleared.has(id)) {
      path.push(id);
      onPath.add(id);
      pending.push((byId.get(id)?.dependsOn ?? []).values());
    }
  }
  return undefined;
}
