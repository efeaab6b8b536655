import type { Sighting } from "@postroom/web/protocol/tasks";
import { randomKey } from "../state/random-key.js";
import { type Begun, BegunList } from "./begun.js";

/** `state` is what UpdateTask is asked for. */
export const ACTIONS = {
  accept: { label: "Accept", state: "done", effect: "It is done for good." },
  rework: {
    label: "Send back",
    state: "active",
    effect: "It goes back to its worker, or to the pool if that has left.",
  },
  retry: { label: "Retry", state: "ready", effect: "Any worker can take it, once nothing is in its way." },
  finish: { label: "Mark done", state: "done", effect: "It is done for good, as it stands." },
  reassign: { label: "Reassign", state: "", effect: "Its files go with it." },
  cancel: { label: "Cancel task", state: "cancelled", effect: "It is called off until someone retries it." },
} as const;

export type Action = keyof typeof ACTIONS;
export type Target = Sighting & { readonly project: string; readonly id: string; readonly title: string };

export interface Change extends Begun {
  readonly action: Action;
  /** As the person saw it. */
  readonly task: Target;
  /** The newest ordinal at that time. */
  readonly head: number;
  readonly note: string;
  /** The next holder. "" is the pool. */
  readonly to?: string;
}

export const changes = new BegunList<Change>("task-changes", ({ note }) => note);

/** The likeliest comes first. */
export function actionsFor(state: string, withPerson: boolean): readonly Action[] {
  switch (state) {
    case "review":
      return ["accept", "rework", "reassign", "cancel"];
    case "failed":
      return ["retry", "reassign", "finish", "cancel"];
    case "cancelled":
      return ["retry", "finish"];
    case "active":
      return withPerson ? ["finish", "reassign", "cancel"] : ["reassign", "cancel"];
    case "ready":
      return ["reassign", "cancel"];
    case "waiting":
      return ["cancel"];
    default:
      return [];
  }
}

export function isAsSeen(seen: Sighting, now: Sighting): boolean {
  return (["threadId", "state", "paneId", "stateSinceMs"] as const).every((part) => seen[part] === now[part]);
}

/** Opens the dialog for an action, with any note that was left in it. The key stays only while the task does. */
export function begin(
  { session, head }: Pick<Change, "session" | "head">,
  action: Action,
  target: Target,
): void {
  const { project, id, title, threadId, state, paneId, stateSinceMs } = target;
  const task = { project, id, title, threadId, state, paneId, stateSinceMs };
  const left = changes.all.value.find(
    (other) => other.session === session && other.action === action && other.task.threadId === threadId,
  );
  const attempt = left && isAsSeen(left.task, task) ? left : { key: randomKey(), inDoubt: false };
  changes.put({ note: "", ...left, ...attempt, session, action, task, head, open: true }, left);
}
