import type { BoardPost } from "../board/types.js";

export const TASK_STATES = ["waiting", "ready", "active", "review", "done", "failed", "cancelled"] as const;

/** The states in which a task has a holder. */
export const HELD_STATES = ["active", "review"];

/** Whether a post has the kind that the board gives to the note of a task's change. */
export function isTaskChange({ kind }: BoardPost): boolean {
  return TASK_STATES.some((state) => kind === `task-${state}`);
}
