import { isPerson } from "../agents/addressing.js";
import type { Need } from "../agents/needs.js";
import type { Board } from "../board.js";
import type { Task } from "./task.js";

/** The tasks that wait for a person. Cancelling a failed task that nothing depends on is how its need is ended. */
export function taskNeeds({ tasks, agents }: Board): Need[] {
  const isWithPerson = (task: Task): boolean => {
    const { paneId } = tasks.statusOf(task);
    return isPerson(paneId, agents.get(paneId));
  };
  const needs = (kind: "failed" | "cancelled" | "review", applies = (_: Task) => true): Need[] =>
    tasks
      .inState(kind)
      .filter(applies)
      .map((task) => {
        const { key, step, changedBy: paneId, sinceMs, note } = tasks.statusOf(task);
        return { key: `${kind} ${key} ${step}`, kind, paneId, sinceMs, note, ordinal: 0, taskKey: key };
      });
  return [
    ...needs("failed"),
    ...needs("cancelled", (task) => tasks.holdsBack(task) > 0),
    ...needs("review", isWithPerson),
  ];
}
