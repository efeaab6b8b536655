// The agents as the pane lists them.

import type { Agent } from "@postroom/web/protocol/stream";
import type { HeldTask } from "@postroom/web/protocol/tasks";

/** In the order in which they call for a look. */
export const STANDINGS = {
  blocked: "Blocked",
  died: "Died",
  silent: "Silent",
  working: "Working",
  idle: "Idle",
  done: "Done",
  left: "Left",
};
const TROUBLES = new Set(["blocked", "died", "silent"]);

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function standingOf({ died, silent, state }: Agent): string {
  if (died) return "died";
  return silent ? "silent" : state in STANDINGS ? state : "idle";
}

/**
 * The projects in which an agent calls for a look come first. A script reports no project, so it counts in that of
 * its task.
 */
export function byProject(
  agents: readonly Agent[],
  tasksOf: ReadonlyMap<string, readonly HeldTask[]>,
): [project: string, agents: Agent[]][] {
  const groups = Map.groupBy(
    agents,
    ({ project, paneId }) => project || (tasksOf.get(paneId)?.[0]?.project ?? ""),
  );
  const isCalm = (project: string): number =>
    Number(!groups.get(project)?.some((agent) => TROUBLES.has(standingOf(agent))));
  return [...groups].sort(
    ([a], [b]) => isCalm(a) - isCalm(b) || Number(a === "") - Number(b === "") || byName(a, b),
  );
}
