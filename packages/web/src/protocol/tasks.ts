import type { Page } from "./common.js";

/** A task's state, except that a cancelled one which an open task depends on is `needed`. */
export type TaskGroup =
  "failed" | "needed" | "review" | "active" | "ready" | "waiting" | "done" | "cancelled";
export type GroupCounts = Readonly<Record<TaskGroup, number>>;

/** The first of a list. */
export interface Some<Item> {
  readonly items: readonly Item[];
  readonly total: number;
}

/** Another task of the same project. */
export interface TaskRef {
  readonly id: string;
  readonly title: string;
  readonly state: string;
}

/** What a person saw of a task on choosing to change it. The thread tells apart two tasks that have had one id. */
export interface Sighting {
  readonly threadId: string;
  readonly state: string;
  readonly paneId: string;
  readonly stateSinceMs: number;
}

export interface TaskRow extends TaskRef, Sighting {
  readonly project: string;
  readonly persona: string;
  readonly note: string;
  readonly withPerson: boolean;
  readonly workerPaneId: string;
  /** "blocked", "silent", "died", "left" or "": of its holder, or of the last worker of a task that is ready again. */
  readonly trouble: string;
  readonly waitsFor: Some<TaskRef>;
  /** A failed or cancelled task that it waits for through others. */
  readonly holdUp?: TaskRef | undefined;
  /** A claim on one of its files. */
  readonly obstacle?: { file: string; paneId: string; persona: string; taskId: string } | undefined;
  /** The open tasks that wait for it directly. */
  readonly holdsBack: Some<TaskRef>;
}

export interface WholeTask extends TaskRow {
  readonly text: string;
  readonly files: readonly string[];
  /** Those that are not done come first. */
  readonly dependsOn: Some<TaskRef>;
  /** The open tasks that wait for it, however far down. */
  readonly holdsBackInAll: number;
  readonly leadPaneId: string;
  readonly addedMs: number;
}

/** Some of the tasks that match in one group. `skipped` of them come before `items`. */
export interface GroupRows extends Some<TaskRow> {
  readonly group: TaskGroup;
  readonly skipped: number;
}

export interface ProjectPlan {
  readonly project: string;
  /** Whatever the search leaves out. */
  readonly counts: GroupCounts;
  readonly groups: readonly GroupRows[];
}

export interface Plan {
  /** Of the whole session. */
  readonly total: number;
  readonly matches: number;
  /** Of the projects that have tasks, up to `list_items_max`. */
  readonly names: readonly string[];
  /** A page of those with a match. Those that call for a look come first. */
  readonly projects: Some<ProjectPlan> & { readonly skipped: number; readonly pageSize: number };
}

/** How far into a group a person has asked to see. 0 folds it. */
export interface Reach {
  readonly project: string;
  readonly group: string;
  readonly end: number;
}

export type HeldTask = TaskRef & { readonly project: string; readonly paneId: string };
type Expected = { readonly expectedStateSinceMs: number; readonly expectedPaneId: string };

interface ByPerson {
  readonly session: string;
  readonly project: string;
  readonly paneId: string;
  readonly persona: string;
  /** The same for every attempt. */
  readonly key: string;
}

export interface TaskCalls {
  /** Each word or quoted phrase of `search` must be in a task's id, title or project, or in its holder's name. */
  plan(request: { session: string; search: string; skip: number; reaches: readonly Reach[] }): Plan;
  /** `total` counts the tasks of the project. */
  task(request: { session: string; project: string; id: string }): { task?: WholeTask; total: number };
  heldTasks(request: { session: string }): Page<HeldTask>;
  /** An empty id is made up from the title. */
  addTask(
    request: ByPerson & { id: string; title: string; text: string; dependsOn: string[]; files: string[] },
  ): { id: string };
  /** Refused if the task is no longer as expected. */
  changeTask(request: ByPerson & Expected & { id: string; state: string; toPaneId: string; note: string }): {
    state: string;
  };
}
