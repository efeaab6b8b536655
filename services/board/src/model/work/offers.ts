// Telling idle workers of the tasks that can be had.

import type { Agent } from "../agents/agent.js";
import { isAtRest } from "../agents/needs.js";
import type { Effect } from "../board.js";
import { type PlannedWork, THE_BOARD } from "./planned-work.js";
import type { Task } from "./task.js";

type Worker = Agent & { readonly worker: NonNullable<Agent["worker"]> };

/** In units of upkeep_ms. */
const QUIET_LOOKS = 6;

/**
 * Tells one idle worker of each task. If it takes none within wake_retry_ms, the next is told. A worker that lets an
 * offer pass hears only of tasks that become ready later.
 */
export function offerTasks(work: PlannedWork, nowMs: number): Effect[] {
  const { view, agents } = work;
  if (view.tasks.size === 0) return [];
  const free = agents
    .saved()
    .filter((agent): agent is Worker => agent.worker !== undefined && agent.state !== "left")
    .filter(({ paneId }) => view.tasksOf(paneId).length === 0);
  const inProject = (project: string): Worker[] => free.filter(({ worker }) => worker.project === project);
  return [...new Set(free.map(({ worker }) => worker.project))].flatMap((project) =>
    offersIn(work, project, inProject(project), nowMs),
  );
}

function offersIn(work: PlannedWork, project: string, workers: readonly Worker[], nowMs: number): Effect[] {
  const { view, limits } = work;
  const isOnItsWay = ({ worker }: Worker): boolean => nowMs - worker.offeredMs < limits.wake_retry_ms;
  const idle = workers
    .filter((agent) => !isOnItsWay(agent) && isIdle(agent, nowMs - QUIET_LOOKS * limits.upkeep_ms))
    .sort(byReadiness);
  const [first] = idle;
  if (!first) return [];
  let spokenFor = workers.filter(isOnItsWay).length;
  const mayMatter = (task: Task): boolean =>
    spokenFor > 0 || view.tasks.sinceMs(task) > first.worker.offeredMs;
  const effects: Effect[] = [];
  for (const task of view.takeable(project, "", nowMs, mayMatter)) {
    const place = spokenFor-- > 0 ? -1 : idle.findIndex((agent) => isNewTo(work, task, agent));
    if (place >= 0)
      effects.push(...idle.splice(place, 1).flatMap((agent) => offer(work, task, agent, nowMs)));
    if (idle.length === 0) break;
  }
  return effects;
}

/** Without hooks, it is one that found no task, or has been quiet for longer than a script takes to ask again. */
function isIdle(agent: Agent, quietSinceMs: number): boolean {
  const { state, run, lastSeenMs } = agent;
  return (
    state !== "blocked" && (run?.hooked ? isAtRest(agent) : state === "idle" || lastSeenMs <= quietSinceMs)
  );
}

/** Those that have let an offer pass come last. Of the others, those with a waiter come first, then the last seen. */
function byReadiness(a: Worker, b: Worker): number {
  const waiters = Number(Boolean(b.run?.waiter)) - Number(Boolean(a.run?.waiter));
  return a.worker.offeredMs - b.worker.offeredMs || waiters || b.lastSeenMs - a.lastSeenMs;
}

/** A worker is not offered what it has just given back. */
function isNewTo({ view }: PlannedWork, task: Task, { paneId, worker }: Worker): boolean {
  return view.tasks.sinceMs(task) > worker.offeredMs && view.statusOf(task).changedBy !== paneId;
}

function offer(work: PlannedWork, task: Task, agent: Worker, atMs: number): Effect[] {
  const { paneId, readOrdinal } = agent;
  const key = JSON.stringify([task.key, paneId, readOrdinal]);
  const text = `Task ${task.id} is ready. Take a task if you are free.`;
  // Only a task that is given back again and again could wake workers for ever, so only that uses up wakes_max.
  const run = agent.run && work.view.statusOf(task).step === 0 ? { ...agent.run, wakes: {} } : agent.run;
  return [
    ...work.post(THE_BOARD, { key, kind: "task-offer", text, to: [paneId] }, atMs),
    ...(work.agents.save({ ...agent, run, worker: { ...agent.worker, offeredMs: atMs } }, atMs) ?? []),
  ];
}
