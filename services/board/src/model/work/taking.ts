import { withStatus } from "../agents/agent.js";
import type { Effect } from "../board.js";
import { displace, filesOf } from "./losses.js";
import type { Actor, PlannedWork, WorkDecision } from "./planned-work.js";
import type { Task } from "./task.js";
import type { WorkView } from "./work-view.js";

export interface TakeCommand extends Actor {
  readonly type: "take-task";
  readonly project: string;
  /** Empty for the one that has been ready longest. */
  readonly id: string;
  /** The same for a call and its retries. */
  readonly call: string;
  /** As in TakeTaskRequest. */
  readonly unseenMs: number;
  readonly atMs: number;
}

export function decideTake(work: PlannedWork, command: TakeCommand): WorkDecision {
  const { project, id, paneId, call, atMs } = command;
  const { view } = work;
  const task = taskFor(view, command);
  if (!task && id !== "") {
    const named = view.tasks.find(project, id);
    const hindrance = (named && view.hindranceTo(named, paneId, atMs)) ?? { cause: "unknown" as const };
    return { verdict: "not-ready", effects: [], hindrance: { ...hindrance, id } };
  }
  const effects = enlist(work, command, task !== undefined);
  if (!effects) return { verdict: "agents-full", effects: [] };
  if (!task) return { verdict: "accepted", effects };

  const status = view.statusOf(task);
  const lease = work.leaseFor(command, atMs, command.unseenMs);
  if (status.paneId !== paneId) {
    effects.push(...displace(work, filesOf(task), paneId, atMs));
    effects.push(...work.change(task, { state: "active", changedBy: paneId, call, ...lease }, atMs));
  } else if (lease.unseenMs !== status.unseenMs || lease.strict !== status.strict) {
    effects.push(work.extend(task, { ...status, ...lease }));
  }
  return { verdict: "accepted", effects, task: { task, status: view.statusOf(task) } };
}

/** The task that the command would give. It may be one that the pane holds. */
export function taskFor(view: WorkView, { project, id, paneId, call, atMs }: TakeCommand): Task | undefined {
  if (id === "") {
    const taken = view.tasksOf(paneId).find((task) => view.statusOf(task).call === call);
    return taken ?? view.takeable(project, paneId, atMs).next().value;
  }
  const task = view.tasks.find(project, id);
  return task && (view.statusOf(task).paneId === paneId || !view.hindranceTo(task, paneId, atMs))
    ? task
    : undefined;
}

/** Notes that the pane is a worker of the project. Undefined if there is no room for it. */
function enlist(
  { agents, view, head }: PlannedWork,
  command: TakeCommand,
  hasTask: boolean,
): Effect[] | undefined {
  const { paneId, persona, project, atMs } = command;
  const known = agents.get(paneId);
  const person = command.person && !known?.run;
  const isBusy = hasTask || view.tasksOf(paneId).length > 0 || known?.run?.hooked === true;
  const state = isBusy && !person ? "working" : "idle";
  const isKept = known?.state === state || known?.state === "blocked";
  const status = isKept ? { ...known, persona } : ({ paneId, persona, state, note: "" } as const);
  const worker = command.person ? known?.worker : { project, offeredMs: 0 };
  return agents.saveIfChanged({ ...withStatus(known, status, atMs, head), person, worker }, atMs);
}
