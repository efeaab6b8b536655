// The changes that a person has begun. Each has its session and its task, and lasts through a reload.

import type { Sighting } from "@postroom/web/protocol/tasks";
import { randomKey } from "../state/random-key.js";
import { storedSignal } from "../state/stored.js";

const KEPT_MAX = 20;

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

export interface Change {
  readonly key: string;
  readonly session: string;
  readonly action: Action;
  /** As the person saw it. */
  readonly task: Target;
  readonly note: string;
  /** The next holder. "" is the pool. */
  readonly to?: string;
  readonly open: boolean;
  /** It was sent, and no answer has come. */
  readonly inDoubt: boolean;
}

export const changes = storedSignal<readonly Change[]>("sessionStorage", "task-changes", []);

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
export function begin(session: string, action: Action, target: Target): void {
  const { project, id, title, threadId, state, paneId, stateSinceMs } = target;
  const task = { project, id, title, threadId, state, paneId, stateSinceMs };
  const left = changes.value.find(
    (other) => other.session === session && other.action === action && other.task.threadId === threadId,
  );
  const attempt = left && isAsSeen(left.task, task) ? left : { key: randomKey(), inDoubt: false };
  const change = { note: "", ...left, ...attempt, session, action, task, open: true };
  changes.value = [...changes.value.filter((other) => other !== left), change].slice(-KEPT_MAX);
}

export function amend(key: string, parts: Partial<Change>): void {
  changes.value = changes.value.map((change) => (change.key === key ? { ...change, ...parts } : change));
}

export function forget(key: string): void {
  changes.value = changes.value.filter((change) => change.key !== key);
}
