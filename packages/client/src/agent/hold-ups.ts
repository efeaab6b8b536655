// The tasks that cannot start, because one that they need has failed or is cancelled.

import type { Task, TaskState } from "../board/types.js";

/** The states of the tasks that `holdUpsIn` needs. */
export const STALLED_STATES: TaskState[] = ["waiting", "failed", "cancelled"];

export function isStopped({ state }: Task): boolean {
  return state === "failed" || state === "cancelled";
}

/** By id, a failed or cancelled task that each waits for, however far down. `tasks` are of one project. */
export function holdUpsIn(tasks: readonly Task[]): Map<string, Task> {
  const dependents = new Map<string, string[]>(tasks.map(({ id }) => [id, []]));
  for (const { id, state, waitsFor } of tasks)
    if (state === "waiting") for (const other of waitsFor) dependents.get(other)?.push(id);
  const causes = new Map(tasks.filter(isStopped).map((task) => [task.id, task]));
  // A map's loop also visits the entries that are added on the way.
  for (const [id, cause] of causes)
    for (const other of dependents.get(id) ?? []) if (!causes.has(other)) causes.set(other, cause);
  return causes;
}

/** What a waiting task waits for, such as "api, tax; held back by prices, which has failed". */
export function awaitedBy(
  { waitsFor }: Task,
  holdUp: Task | undefined,
  idsOf: (ids: readonly string[]) => string,
): string {
  if (!holdUp) return idsOf(waitsFor);
  const cause = `${idsOf([holdUp.id])}, which ${holdUp.state === "failed" ? "has failed" : "is cancelled"}`;
  return waitsFor.length === 1 && waitsFor[0] === holdUp.id
    ? cause
    : `${idsOf(waitsFor)}; held back by ${cause}`;
}
