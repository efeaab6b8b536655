import { Groups } from "../groups.js";
import { Claims } from "./claims.js";
import {
  claimOf,
  firstStatus,
  isHeld,
  isOpen,
  TASK_STATES,
  type Task,
  type TaskSet,
  type TaskState,
  type TaskStatus,
  tasksIn,
} from "./task.js";

export type TaskCounts = Record<TaskState, number>;

/** The tasks of one project. */
class Project {
  readonly byId = new Map<string, Task>();
  /** By the id that they depend on. */
  readonly dependents = new Groups<Task>();
  readonly byState = new Groups<Task>();
  /** The ready tasks in the order of their taking, with when each became ready. */
  queue = new Map<Task, number>();
  /** The last to join the queue, or undefined once one has joined out of order. */
  last: Queued | undefined;
}

type Queued = readonly [task: Task, readyMs: number];

/** A session's tasks. Sets and statuses may come in any order, as they do from a record. */
export class Tasks {
  readonly #sets = new Map<string, { readonly set: TaskSet; readonly tasks: readonly Task[] }>();
  readonly #byKey = new Map<string, Task>();
  readonly #statuses = new Map<string, TaskStatus>();
  /** The ids of the dependencies that are not done, for each task that has some. */
  readonly #waits = new Map<Task, Set<string>>();
  readonly #projects = new Map<string, Project>();
  /** One for each task that is held. */
  readonly claims = new Claims();

  get size(): number {
    return this.#byKey.size;
  }

  /** Oldest first. */
  sets(): TaskSet[] {
    return [...this.#sets.values()].map(({ set }) => set).sort((a, b) => a.number - b.number);
  }

  /** Empty if there is no such set. */
  inSet(key: string): readonly Task[] {
    return this.#sets.get(key)?.tasks ?? [];
  }

  get(key: string): Task | undefined {
    return this.#byKey.get(key);
  }

  find(project: string, id: string): Task | undefined {
    return this.#projects.get(project)?.byId.get(id);
  }

  statusOf(task: Task): TaskStatus {
    return this.#statuses.get(task.key) ?? firstStatus(task);
  }

  /** The keys of the statuses that a removal which was cut short has left. */
  orphans(): string[] {
    return [...this.#statuses.keys()].filter((key) => !this.#byKey.has(key));
  }

  /** `status` is the task's, or one that is planned for it. */
  stateOf(task: Task, status = this.#statuses.get(task.key)): TaskState {
    const state = status?.state ?? "ready";
    return state === "ready" && this.#waits.has(task) ? "waiting" : state;
  }

  waitsFor(task: Task): string[] {
    return [...(this.#waits.get(task) ?? [])];
  }

  /** When it entered its state. */
  sinceMs(task: Task): number {
    return this.#projectOf(task).queue.get(task) ?? this.statusOf(task).sinceMs;
  }

  dependentsOf(task: Task): Task[] {
    return [...this.#projectOf(task).dependents.get(task.id)];
  }

  /** How many open tasks depend on it directly. */
  holdsBack(task: Task): number {
    return this.dependentsOf(task).filter((dependent) => isOpen(this.statusOf(dependent).state)).length;
  }

  /** Of all projects. */
  inState(state: TaskState): Task[] {
    return [...this.#projects.values()].flatMap(({ byState }) => [...byState.get(state)]);
  }

  /** Of one project, or of all. */
  counts(name?: string): TaskCounts {
    const projects = name === undefined ? [...this.#projects.values()] : [this.#projects.get(name)];
    const count = (state: TaskState): number =>
      projects.reduce((sum, project) => sum + (project?.byState.get(state).size ?? 0), 0);
    return Object.fromEntries(TASK_STATES.map((state) => [state, count(state)])) as TaskCounts;
  }

  /** The one that has been ready longest first. */
  ready(name: string): Iterable<Task> {
    const project = this.#projects.get(name);
    if (project && !project.last) {
      const queued = [...project.queue].sort(byTurn);
      project.queue = new Map(queued);
      project.last = queued.at(-1);
    }
    return project?.queue.keys() ?? [];
  }

  add(set: TaskSet): void {
    if (this.#sets.has(set.key)) return;
    const tasks = tasksIn(set);
    const project = this.#projects.get(set.project) ?? new Project();
    this.#projects.set(set.project, project);
    this.#sets.set(set.key, { set, tasks });
    for (const task of tasks) {
      this.#byKey.set(task.key, task);
      project.byId.set(task.id, task);
      for (const id of task.dependsOn) project.dependents.add(id, task);
    }
    for (const task of tasks) {
      const waits = task.dependsOn.filter((id) => !this.#doneMs(task, id));
      if (waits.length > 0) this.#waits.set(task, new Set(waits));
    }
    for (const task of tasks) this.#refileWithDependents(task);
  }

  setStatus(status: TaskStatus): void {
    this.#statuses.set(status.key, status);
    const task = this.#byKey.get(status.key);
    if (task) this.#refileWithDependents(task);
  }

  /** The key is that of a set, or of a status. */
  remove(key: string): void {
    this.#statuses.delete(key);
    for (const task of this.inSet(key)) {
      const project = this.#projectOf(task);
      this.#unfile(task);
      this.#byKey.delete(task.key);
      this.#waits.delete(task);
      project.queue.delete(task);
      project.byId.delete(task.id);
      for (const id of task.dependsOn) project.dependents.delete(id, task);
      if (project.byId.size === 0) this.#projects.delete(task.set.project);
    }
    this.#sets.delete(key);
  }

  #refileWithDependents(task: Task): void {
    this.#refile(task);
    if (this.statusOf(task).state !== "done") return;
    for (const other of this.dependentsOf(task)) {
      const waits = this.#waits.get(other);
      if (!waits?.delete(task.id) || waits.size > 0) continue;
      this.#waits.delete(other);
      this.#refile(other);
    }
  }

  #refile(task: Task): void {
    const [project, status, state] = [this.#projectOf(task), this.statusOf(task), this.stateOf(task)];
    this.#unfile(task);
    project.byState.add(state, task);
    if (isHeld(state)) this.claims.set(claimOf(task, status));
    if (state !== "ready") return void project.queue.delete(task);
    const readyMs = task.dependsOn.reduce((ms, id) => Math.max(ms, this.#doneMs(task, id)), status.sinceMs);
    if (project.queue.get(task) === readyMs) return;
    project.queue.delete(task);
    project.queue.set(task, readyMs);
    project.last = project.last && byTurn(project.last, [task, readyMs]) <= 0 ? [task, readyMs] : undefined;
  }

  #unfile(task: Task): void {
    for (const state of TASK_STATES) this.#projectOf(task).byState.delete(state, task);
    this.claims.delete(task.key);
  }

  /** When a dependency of the task was done, or 0. */
  #doneMs({ set }: Task, id: string): number {
    const status = this.#statuses.get(this.find(set.project, id)?.key ?? "");
    return status?.state === "done" ? Math.max(status.sinceMs, 1) : 0;
  }

  #projectOf({ set }: Task): Project {
    return this.#projects.get(set.project) ?? new Project();
  }
}

function byTurn([a, aMs]: Queued, [b, bMs]: Queued): number {
  return aMs - bMs || a.set.number - b.set.number || a.place - b.place;
}
