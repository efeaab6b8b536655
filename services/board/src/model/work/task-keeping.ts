// Which tasks a session keeps, and for how long.

import type { BoardConf } from "../../conf.js";
import type { Effect } from "../board.js";
import type { Task, TaskSet, TaskStatus } from "./task.js";
import type { Tasks } from "./tasks.js";

/** Tasks may take this share of retention_bytes_max, so that they are renewed before the record drops them. */
const RECORD_SHARE = 1 / 3;
/** About what a task's status takes in the record. */
const STATUS_BYTES = 512;

/** Writes the tasks again, so that the record does not drop them as old. Sets that ended long ago are dropped. */
export function taskRenewals(tasks: Tasks, { retention_seconds }: BoardConf, nowMs: number): Effect[] {
  const expired = new Set(finishedSets(tasks, nowMs - retention_seconds * 1000));
  return [
    ...tasks.orphans().map((key): Effect => ({ type: "task-removal", key })),
    ...[...expired].flatMap((set) => removalOf(tasks, set)),
    ...taskEntries(tasks, (set) => !expired.has(set)),
  ];
}

/** Each set, followed by the statuses of its tasks. */
export function taskEntries(
  tasks: Tasks,
  isWanted = (_: TaskSet) => true,
): Extract<Effect, { type: "task-set" | "task" }>[] {
  return tasks
    .sets()
    .filter(isWanted)
    .flatMap((set) => [
      { type: "task-set" as const, set },
      ...statusesIn(tasks, set).map((status) => ({ type: "task" as const, status })),
    ]);
}

/** What is left of a session's room for tasks. */
export class Room {
  #tasks: number;
  #bytes: number;

  constructor(limits: BoardConf, sets: readonly TaskSet[]) {
    this.#tasks = limits.tasks_max;
    this.#bytes = limits.retention_bytes_max * RECORD_SHARE;
    for (const set of sets) this.take(set);
  }

  get shortage(): "tasks-full" | "record-full" | undefined {
    return this.#tasks < 0 ? "tasks-full" : this.#bytes < 0 ? "record-full" : undefined;
  }

  take(set: TaskSet): void {
    this.#tasks -= set.tasks.length;
    this.#bytes -= bytesOf(set);
  }

  free(set: TaskSet): void {
    this.#tasks += set.tasks.length;
    this.#bytes += bytesOf(set);
  }
}

const measured = new WeakMap<TaskSet, number>();

function bytesOf(set: TaskSet): number {
  const bytes = measured.get(set) ?? Buffer.byteLength(JSON.stringify(set)) + set.tasks.length * STATUS_BYTES;
  measured.set(set, bytes);
  return bytes;
}

/** Oldest first: the sets whose tasks were all done or cancelled by then, and that no task which may yet run needs. */
export function finishedSets(tasks: Tasks, byMs: number): TaskSet[] {
  const isOver = (task: Task): boolean => {
    const { state, sinceMs } = tasks.statusOf(task);
    if ((state !== "done" && state !== "cancelled") || sinceMs > byMs) return false;
    return tasks
      .dependentsOf(task)
      .every((other) => other.set === task.set || tasks.statusOf(other).state === "done");
  };
  return tasks.sets().filter(({ key }) => tasks.inSet(key).every(isOver));
}

/** The set goes first, or its tasks would be ready again for a moment. */
export function removalOf(tasks: Tasks, set: TaskSet): Effect[] {
  return [set, ...statusesIn(tasks, set)].map(({ key }) => ({ type: "task-removal", key }));
}

function statusesIn(tasks: Tasks, set: TaskSet): TaskStatus[] {
  return tasks
    .inSet(set.key)
    .map((task) => tasks.statusOf(task))
    .filter(({ step }) => step > 0);
}
