import type { Sighting, TaskGroup, TaskRef } from "@postroom/web/protocol/tasks";
import { nameOf } from "../state/names.js";
import { number } from "../text/format.js";
import { visibleName } from "../text/visible.js";

export const GROUP_TITLES: Readonly<Record<TaskGroup, string>> = {
  failed: "Failed",
  needed: "Cancelled, but needed",
  review: "In review",
  active: "Active",
  ready: "Ready",
  waiting: "Waiting",
  done: "Done",
  cancelled: "Cancelled",
};

export function stateWords(state: string): string {
  return state === "review" ? "in review" : state === "gone" ? "no longer kept" : state;
}

export function holderName(paneId: string, persona?: string): string {
  return paneId === "human" ? "a person" : nameOf(paneId, persona);
}

/** Such as "is in review with ann". */
export function situationOf({ state, paneId }: Pick<Sighting, "state" | "paneId">): string {
  if (state === "failed") return "has failed";
  return `is ${stateWords(state)}${paneId && ` with ${visibleName(holderName(paneId))}`}`;
}

/** The ids of some tasks, and how many more of `total` there are. */
export function idsOf(shown: readonly TaskRef[], total: number): string {
  const more = total > shown.length ? ` and ${number(total - shown.length)} more` : "";
  return shown.map(({ id }) => visibleName(id)).join(", ") + more;
}
