import type { Claim } from "./claims.js";
import type { Lease } from "./lease.js";
import { keysAbove, pathKey } from "./paths.js";

/** "waiting" is not stored: it is "ready" with a dependency that is not done. */
export const STORED_TASK_STATES = ["ready", "active", "review", "done", "failed", "cancelled"] as const;
export const TASK_STATES = ["waiting", ...STORED_TASK_STATES] as const;
export type TaskState = (typeof TASK_STATES)[number];
export const EARLIER_CALLS_MAX = 8;
export type HeldState = "active" | "review";

/** What a lead says of a task. */
export interface TaskFields {
  readonly id: string;
  readonly title: string;
  readonly text: string;
  readonly dependsOn: readonly string[];
  /** Normal paths. */
  readonly files: readonly string[];
}

/** The tasks of one AddTasks call. It is one entry, so it is added whole or not at all, and it never changes. */
export interface TaskSet {
  readonly key: string;
  /** Higher than that of every earlier set. */
  readonly number: number;
  readonly project: string;
  /** The pane that added it. */
  readonly lead: string;
  readonly addedMs: number;
  readonly tasks: readonly TaskFields[];
}

/** What has become of a task. It has an entry from its first change on. The lease's pane is empty unless it is held. */
export interface TaskStatus extends Lease {
  readonly key: string;
  readonly state: (typeof STORED_TASK_STATES)[number];
  readonly persona: string;
  readonly sinceMs: number;
  /** How many changes it has had. */
  readonly step: number;
  /** The last panes to have it while active, and in review. */
  readonly worker: string;
  readonly reviewer: string;
  /** Of the last change: the pane that made it or lost the task, a digest of its call, and its note. */
  readonly changedBy: string;
  readonly call: string;
  readonly note: string;
  /** The calls of the changes before that, newest first, so that a late retry of one is not taken for a new change. */
  readonly earlierCalls: readonly string[];
  /** Set if it is ready because the program of `changedBy` was lost, to the state that it had. */
  readonly lostIn?: HeldState | undefined;
}

export interface Task extends TaskFields {
  readonly key: string;
  readonly set: TaskSet;
  /** Its place in the set. */
  readonly place: number;
  /** The path keys of its files and of the folders above them. A claim on any of these is in its way. */
  readonly pathKeys: readonly string[];
}

export function tasksIn(set: TaskSet): Task[] {
  // Tasks share the keys of their folders, which come first. A walk past thousands then touches little memory.
  const keys = new Map<string, string>();
  const shared = (key: string): string => keys.get(key) ?? (keys.set(key, key) && key);
  return set.tasks.map(({ id, title, text, dependsOn, files }, place) => {
    const above = files.flatMap((file) => keysAbove(set.project, file));
    const pathKeys = [...new Set([...above, ...files.map((file) => pathKey(set.project, file))])].map(shared);
    return { id, title, text, dependsOn, files, key: `${set.key}-${place}`, set, place, pathKeys };
  });
}

export function threadOf({ set, key }: Task): string {
  return `${set.lead}/task-${key}`;
}

export function firstStatus({ key, set }: Task): TaskStatus {
  return {
    key,
    state: "ready",
    ...UNHELD,
    sinceMs: set.addedMs,
    step: 0,
    worker: "",
    reviewer: "",
    ...UNCHANGED,
    earlierCalls: [],
  };
}

export const UNHELD = { paneId: "", persona: "", expiresMs: 0, unseenMs: 0, strict: false };
export const UNCHANGED = { changedBy: "", call: "", note: "", lostIn: undefined };

export function isHeld(state: TaskState): state is HeldState {
  return state === "active" || state === "review";
}

export function isOpen(state: TaskState): boolean {
  return state === "waiting" || state === "ready" || isHeld(state);
}

/** The claim that stands for a task while it is held. */
export function claimOf({ key, id, files, set }: Task, status: TaskStatus): Claim {
  const { paneId, persona, sinceMs: claimedMs, expiresMs, unseenMs, strict } = status;
  const subject = { project: set.project, name: "", files };
  return { key, ...subject, paneId, persona, claimedMs, expiresMs, unseenMs, strict, taskId: id };
}
