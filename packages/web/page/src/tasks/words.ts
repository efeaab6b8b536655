import type { Sighting, TaskGroup } from "@postroom/web/protocol/tasks";
import { nameOf } from "../state/names.js";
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
