// What the passing of time does to claims and tasks. It is decided from the board alone, so any replica may do it.

import { HUMAN } from "../agents/addressing.js";
import type { Agent } from "../agents/agent.js";
import { isAtRest } from "../agents/needs.js";
import type { Effect } from "../board.js";
import { Groups } from "../groups.js";
import type { Claim } from "./claims.js";
import { endClaim, freeTask } from "./losses.js";
import { type PlannedWork, THE_BOARD } from "./planned-work.js";
import type { Task } from "./task.js";

export interface TendCommand {
  readonly type: "tend";
  readonly atMs: number;
  /** Sightings from before this may have been missed. */
  readonly listeningSinceMs: number;
  /** How long a holder has to show itself after that. */
  readonly graceMs: number;
  seenMs(paneId: string): number;
}

/** A lease's stored end is moved on once it lags by this share of claim_ttl_ms. */
const LAG_SHARE = 1 / 4;

export function tend(work: PlannedWork, command: TendCommand): Effect[] {
  const leases = [...work.view.claims()].flatMap((claim) => tendLease(work, claim, command));
  return [...leases, ...offerTasks(work, command.atMs)];
}

function tendLease(work: PlannedWork, claim: Claim, command: TendCommand): Effect[] {
  const { atMs, listeningSinceMs, graceMs, seenMs } = command;
  const { key, paneId, unseenMs, taskId } = claim;
  if (unseenMs === 0) return [];
  const task = taskId === undefined ? undefined : work.view.tasks.get(key);
  const holder = work.agents.get(paneId);
  if (task && (paneId === HUMAN || holder?.person)) return [];
  const expiresMs = work.view.endMs(claim, atMs, seenMs(paneId));
  if (atMs < expiresMs) {
    if (expiresMs - claim.expiresMs < work.limits.claim_ttl_ms * LAG_SHARE) return [];
    return [
      task
        ? work.extend(task, { ...work.view.statusOf(task), expiresMs })
        : work.grant({ ...claim, expiresMs }),
    ];
  }
  if (atMs - listeningSinceMs < Math.min(unseenMs, graceMs)) return [];
  const span = `${Math.ceil(unseenMs / 1000)} s`;
  if (task) {
    // It may be dead, so it is offered nothing until it asks again.
    const retired = holder?.worker ? work.agents.save({ ...holder, worker: undefined }, atMs) : [];
    return [...(retired ?? []), ...freeTask(work, task, `was not seen for ${span}`, atMs)];
  }
  // The claim is free already. An agent that is at its prompt is not woken to hear so, and keeps it if nobody takes it.
  if (holder && (holder.run?.lost || isAtRest(holder))) return [];
  return endClaim(work, claim, `you were not seen for ${span}`, atMs);
}

/**
 * Tells one idle worker of each task that can be had. If it takes none within wake_retry_ms, the next is told.
 * A worker that lets an offer pass hears only of tasks that become ready later.
 */
function offerTasks(work: PlannedWork, nowMs: number): Effect[] {
  const { view, agents, limits } = work;
  if (view.tasks.size === 0) return [];
  const free = agents
    .saved()
    .filter(({ worker, state, paneId }) => worker && state !== "left" && view.tasksOf(paneId).length === 0);
  const byProject = new Groups<Agent>();
  for (const agent of free) byProject.add(agent.worker?.project ?? "", agent);

  const effects: Effect[] = [];
  for (const project of new Set(free.map(({ worker }) => worker?.project ?? ""))) {
    const workers = [...byProject.get(project)];
    const isOnItsWay = ({ worker }: Agent): boolean =>
      nowMs - (worker?.offeredMs ?? 0) < limits.wake_retry_ms;
    const idle = workers.filter((agent) => !isOnItsWay(agent) && isIdle(agent)).sort(byReadiness);
    let spokenFor = workers.filter(isOnItsWay).length;
    let tasksLeft = 2 * workers.length;
    for (const task of idle.length > 0 ? view.takeable(project, "", nowMs) : []) {
      if (tasksLeft-- === 0) break;
      const place = spokenFor-- > 0 ? -1 : idle.findIndex((agent) => isNewTo(work, task, agent));
      if (place >= 0)
        effects.push(...idle.splice(place, 1).flatMap((agent) => offer(work, task, agent, nowMs)));
    }
  }
  return effects;
}

/** Without hooks, the board cannot tell when a turn is over. */
function isIdle(agent: Agent): boolean {
  return agent.state !== "blocked" && (!agent.run?.hooked || isAtRest(agent));
}

/** Those that have let an offer pass come last, and of the others the last seen come first. */
function byReadiness(a: Agent, b: Agent): number {
  return (a.worker?.offeredMs ?? 0) - (b.worker?.offeredMs ?? 0) || b.lastSeenMs - a.lastSeenMs;
}

/** A worker is not offered what it has just given back. */
function isNewTo({ view }: PlannedWork, task: Task, { paneId, worker }: Agent): boolean {
  return view.statusOf(task).changedBy !== paneId && view.tasks.sinceMs(task) > (worker?.offeredMs ?? 0);
}

function offer(work: PlannedWork, task: Task, agent: Agent, atMs: number): Effect[] {
  const { paneId, readOrdinal } = agent;
  const key = JSON.stringify([task.key, paneId, readOrdinal]);
  const text = `Task ${task.id} is ready. Take a task if you are free.`;
  return [
    ...work.post(THE_BOARD, { key, kind: "task-offer", text, to: [paneId] }, atMs),
    ...(work.agents.save({ ...agent, worker: { project: task.set.project, offeredMs: atMs } }, atMs) ?? []),
  ];
}
