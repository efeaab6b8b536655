import { STORED_TASK_STATES } from "../work/task.js";
import { type Agent, shownStatus } from "./agent.js";
import { STATES } from "./state.js";

const TASK_KINDS = STORED_TASK_STATES.map((state) => `task-${state}` as const);
export const EVENT_KINDS = [...STATES, "died", "claimed", "released", "tasks-added", ...TASK_KINDS] as const;

/** A change of a pane's state, a claim or a task. The record keeps these, and the board only counts them. */
export interface BoardEvent {
  readonly number: number;
  readonly atMs: number;
  readonly paneId: string;
  readonly persona: string;
  readonly kind: (typeof EVENT_KINDS)[number];
  readonly text: string;
  readonly project?: string | undefined;
  readonly taskId?: string | undefined;
}

export type Happening = Pick<BoardEvent, "kind" | "text" | "project" | "taskId">;

/** What others would see change between two versions of an agent, if it is worth an event. */
export function changeOfState(before: Agent | undefined, after: Agent): Happening | undefined {
  const [was, { state, note }] = [before && shownStatus(before), shownStatus(after)];
  if (state === was?.state && (state !== "blocked" || note === was.note)) return undefined;
  return { kind: hasDied(after) ? "died" : state, text: note };
}

export function hasDied({ run }: Agent): boolean {
  return run?.lost === "died" || run?.lost === "crashed";
}
