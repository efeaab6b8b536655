import { type Agent, shownStatus } from "./agent.js";
import { STATES } from "./state.js";

export const EVENT_KINDS = [...STATES, "died", "claimed", "released"] as const;

/** A change of a pane's state or claims. The record keeps these, and the board only counts them. */
export interface BoardEvent {
  readonly number: number;
  readonly atMs: number;
  readonly paneId: string;
  readonly persona: string;
  readonly kind: (typeof EVENT_KINDS)[number];
  readonly text: string;
}

export type Happening = Pick<BoardEvent, "kind" | "text">;

/** What others would see change between two versions of an agent, if it is worth an event. */
export function changeOfState(before: Agent | undefined, after: Agent): Happening | undefined {
  const [was, { state, note }] = [before && shownStatus(before), shownStatus(after)];
  if (state === was?.state && (state !== "blocked" || note === was.note)) return undefined;
  return { kind: hasDied(after) ? "died" : state, text: note };
}

export function hasDied({ run }: Agent): boolean {
  return run?.lost === "died" || run?.lost === "crashed";
}
