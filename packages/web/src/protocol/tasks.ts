import type { Task } from "@postroom/client/board/types";
import { z } from "zod";
import type { Page } from "./common.js";
import { inSession } from "./common.js";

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
export type TaskRef = Pick<Task, "id" | "title" | "state">;

/** What a person saw of a task on choosing to change it. The thread tells apart two tasks that have had one id. */
export type Sighting = Pick<Task, "threadId" | "state" | "paneId" | "stateSinceMs">;

export interface TaskRow
  extends TaskRef,
    Sighting,
    Pick<Task, "project" | "persona" | "note" | "workerPaneId"> {
  readonly withPerson: boolean;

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

export interface WholeTask extends TaskRow, Pick<Task, "text" | "files" | "leadPaneId" | "addedMs"> {
  /** Those that are not done come first. */
  readonly dependsOn: Some<TaskRef>;
  /** The open tasks that wait for it, however far down. */
  readonly holdsBackInAll: number;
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

export type HeldTask = TaskRef & { readonly project: string; readonly paneId: string };
const REACHES_MAX = 20;
const SEARCH_CHARS_MAX = 1024;
const FILES_MAX = 1000;

const text = z.string();
const count = z.int().nonnegative();

/** How far into a group a person has asked to see. 0 folds it. */
const reach = z.object({ project: text, group: text, end: count });
export type Reach = z.infer<typeof reach>;

const search = text.max(SEARCH_CHARS_MAX, `at most ${SEARCH_CHARS_MAX} characters can be looked for`);
export const planQuery = inSession.extend({ search, skip: count, reaches: z.array(reach).max(REACHES_MAX) });
export const oneTask = inSession.extend({ project: text, id: text });

/** The key is the same for every attempt. */
const byPerson = oneTask.extend({ paneId: text, persona: text, key: text.min(1) });
const files = z.array(text).max(FILES_MAX, `there are more than ${FILES_MAX}, so name their folders`);
export const newTask = byPerson.extend({ title: text, text, dependsOn: z.array(text), files });
const expected = { expectedStateSinceMs: z.int().positive(), expectedPaneId: text };
export const taskChange = byPerson.extend({ ...expected, state: text, toPaneId: text, note: text });

export interface TaskCalls {
  /** Each word or quoted phrase of `search` must be in a task's id, title or project, or in its holder's name. */
  plan(request: z.infer<typeof planQuery>): Plan;
  /** `total` counts the tasks of the project. */
  task(request: z.infer<typeof oneTask>): { task?: WholeTask; total: number };
  heldTasks(request: { session: string }): Page<HeldTask>;
  /** An empty id is made up from the title. */
  addTask(request: z.infer<typeof newTask>): { id: string };
  /** Refused if the task is no longer as expected. */
  changeTask(request: z.infer<typeof taskChange>): { state: string };
}
