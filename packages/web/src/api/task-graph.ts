// One project's tasks, with what each waits for and holds back.

import type { Agent, Task } from "@postroom/client";
import { holdUpsIn } from "@postroom/client/agent/hold-ups";
import type { Some, TaskGroup, TaskRef, TaskRow, WholeTask } from "../protocol/tasks.js";

const OPEN_STATES = new Set(["waiting", "ready", "active", "review"]);
const ROW_REFS_MAX = 3;

export class TaskGraph {
  readonly #byId: ReadonlyMap<string, Task>;
  readonly #agents: ReadonlyMap<string, Agent>;
  readonly #holdUps: ReadonlyMap<string, Task>;
  /** By id, the open tasks that wait for each directly. */
  readonly #waiters = new Map<string, string[]>();

  constructor(tasks: readonly Task[], agents: ReadonlyMap<string, Agent>) {
    this.#byId = new Map(tasks.map((task) => [task.id, task]));
    this.#agents = agents;
    this.#holdUps = holdUpsIn(tasks);
    for (const { id } of tasks) this.#waiters.set(id, []);
    for (const { id, state, waitsFor } of tasks)
      if (OPEN_STATES.has(state)) for (const other of waitsFor) this.#waiters.get(other)?.push(id);
  }

  groupOf({ id, state }: Task): TaskGroup {
    return state === "cancelled" && this.#waiters.get(id)?.length ? "needed" : (state as TaskGroup);
  }

  /** Whether it may stay as it is until a person does something. */
  callsForLook(task: Task): boolean {
    if (task.paneId !== "") return this.#isWithPerson(task) || this.#troubleOf(task) !== "";
    return task.state === "failed" || this.groupOf(task) === "needed";
  }

  rowOf(task: Task, refsMax = ROW_REFS_MAX): TaskRow {
    const { id, project, persona, note, threadId, paneId, workerPaneId, stateSinceMs, obstacle } = task;
    const holdUp = task.state === "waiting" ? this.#holdUps.get(id) : undefined;
    const waitsFor = this.#some(task.state === "waiting" ? task.waitsFor : [], refsMax);
    return {
      ...refOf(task),
      project,
      persona,
      note,
      threadId,
      paneId,
      workerPaneId,
      stateSinceMs,
      withPerson: this.#isWithPerson(task),
      trouble: this.#troubleOf(task),
      waitsFor,
      holdUp: holdUp && !waitsFor.items.some((ref) => ref.id === holdUp.id) ? refOf(holdUp) : undefined,
      obstacle: obstacle && {
        file: obstacle.files[0] || obstacle.name,
        paneId: obstacle.paneId,
        persona: obstacle.persona,
        taskId: obstacle.taskId,
      },
      holdsBack: this.#some(this.#waiters.get(id) ?? [], refsMax),
    };
  }

  wholeOf(task: Task, refsMax: number): WholeTask {
    const { id, text, files, leadPaneId, addedMs, waitsFor, dependsOn } = task;
    // A set's loop also visits what is added on the way.
    const behind = new Set([id]);
    for (const next of behind) for (const waiter of this.#waiters.get(next) ?? []) behind.add(waiter);
    return {
      ...this.rowOf(task, refsMax),
      text,
      files,
      leadPaneId,
      addedMs,
      dependsOn: this.#some([...new Set([...waitsFor, ...dependsOn])], refsMax),
      holdsBackInAll: behind.size - 1,
    };
  }

  #isWithPerson({ paneId }: Task): boolean {
    return paneId === "human" || paneId.startsWith("person:") || this.#agents.get(paneId)?.person === true;
  }

  #troubleOf({ state, paneId, workerPaneId }: Task): string {
    const agent = this.#agents.get(state === "ready" ? workerPaneId : paneId);
    if (!agent || agent.person) return "";
    if (agent.died) return "died";
    if (agent.state === "left") return "left";
    if (state === "ready") return "";
    return agent.silent ? "silent" : agent.state === "blocked" ? "blocked" : "";
  }

  /** The board drops a finished plan in time, though a later one names its tasks. */
  #some(ids: readonly string[], max: number): Some<TaskRef> {
    const items = ids
      .slice(0, max)
      .map((id) => refOf(this.#byId.get(id) ?? { id, title: "", state: "gone" }));
    return { items, total: ids.length };
  }
}

export function refOf({ id, title, state }: TaskRef): TaskRef {
  return { id, title, state };
}
