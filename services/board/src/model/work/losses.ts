// How a pane comes to lose its claims and tasks without giving them up, and how it is told.

import { HUMAN } from "../agents/addressing.js";
import type { Agent } from "../agents/agent.js";
import type { Effect } from "../board.js";
import { type Claim, nameOf, type Subject } from "./claims.js";
import { hasRunOut } from "./lease.js";
import { type Notice, type PlannedWork, THE_BOARD } from "./planned-work.js";
import { releaseFiles } from "./releasing.js";
import { isHeld, type Task, threadOf } from "./task.js";

/** Frees what a pane that has left holds. The claims of one that was lost are free, but stay for its return. */
export function leave(work: PlannedWork, agent: Agent, atMs: number, isForGood: boolean): Effect[] {
  const how = !agent.run?.lost || agent.run.lost === "disconnected" ? "left" : "died";
  const tasks = work.view
    .tasksOf(agent.paneId)
    .flatMap((task) => freeTask(work, task, how, atMs, !isForGood));
  const claims = isForGood ? [...work.view.claims(agent.paneId)] : [];
  const releases = claims.flatMap((claim) => [
    work.drop(claim),
    ...(hasRunOut(claim, atMs) ? [] : [work.claimEvent(claim, "released", atMs)]),
  ]);
  return [...tasks, ...releases];
}

/** Gives an agent that was lost the tasks that it had, if nobody has taken them or their files. */
export function comeBack(work: PlannedWork, { paneId }: Agent, atMs: number): Effect[] {
  return work.view.tasks.inState("ready").flatMap((task) => {
    const { lostIn: state, changedBy } = work.view.statusOf(task);
    if (!state || changedBy !== paneId || work.view.hindranceTo(task, paneId, atMs)) return [];
    const text = `${work.labelOf(paneId)} is back, and holds task ${task.id} again.`;
    return [
      ...announce(work, task, "back", { kind: `task-${state}`, text, to: [paneId] }, atMs),
      ...displace(work, filesOf(task), paneId, atMs),
      ...work.change(task, { state, changedBy, ...work.leaseFor({ paneId }, atMs) }, atMs),
    ];
  });
}

/** `cause` completes a sentence that starts with the holder's name. */
export function freeTask(
  work: PlannedWork,
  task: Task,
  cause: string,
  atMs: number,
  mayComeBack = false,
): Effect[] {
  const { paneId, state, worker } = work.view.statusOf(task);
  const handedIn =
    state === "review" && worker && ` before reviewing what ${work.labelOf(worker)} had handed in`;
  const note = `${work.labelOf(paneId)} ${cause}${handedIn || ""}`;
  const text = `${note}, and has lost task ${task.id}. It is ready again, and nobody may work on it without taking it.`;
  const lostIn = mayComeBack && isHeld(state) ? state : undefined;
  return [
    ...announce(work, task, "lost", { kind: "task-ready", text, to: [paneId] }, atMs),
    ...(mayComeBack ? [] : releaseFiles(work, filesOf(task), paneId, atMs)),
    ...work.change(task, { state: "ready", changedBy: paneId, note, lostIn }, atMs),
  ];
}

/** For a reviewer that is there but does nothing. If the task were done again, it would only come back to the same one. */
export function passReviewOn(work: PlannedWork, task: Task, cause: string, atMs: number): Effect[] {
  const { paneId } = work.view.statusOf(task);
  const note = `${work.labelOf(paneId)} ${cause}`;
  const text = `${note}, so task ${task.id} is handed to a person to review.`;
  const lease = work.leaseFor({ paneId: HUMAN }, atMs);
  return [
    ...announce(work, task, "lost", { kind: "task-review", text, to: [HUMAN, paneId] }, atMs),
    ...work.change(task, { state: "review", changedBy: paneId, note, ...lease }, atMs),
  ];
}

/** Ends a claim that is not live. Its holder is told why, unless it ended at the time that the holder chose. */
export function endClaim(work: PlannedWork, claim: Claim, cause: string, atMs: number): Effect[] {
  if (hasRunOut(claim, atMs)) return [work.drop(claim)];
  const text = `You no longer hold ${nameOf(claim)}: ${cause}. Claim it again before you go on with it.`;
  const notice = { key: `${claim.key} ${claim.claimedMs}`, kind: "claim-lost", text, to: [claim.paneId] };
  return [...work.post(THE_BOARD, notice, atMs), work.drop(claim), work.claimEvent(claim, "released", atMs)];
}

/** Ends other panes' claims on a subject that a pane is about to hold, so that none comes back to life. None is live. */
export function displace(work: PlannedWork, subject: Subject, paneId: string, atMs: number): Effect[] {
  const claims = new Set([...work.view.overlaps(subject)].map(({ claim }) => claim));
  return [...claims]
    .filter((claim) => claim.paneId !== paneId && !work.view.isLive(claim, atMs))
    .flatMap((claim) => endClaim(work, claim, `${work.labelOf(paneId)} took it while you were away`, atMs));
}

export function filesOf({ set, files }: Task): Subject {
  return { project: set.project, name: "", files };
}

/** The board's post in a task's thread, about the change that is to follow. It is made once for each `occasion`. */
function announce(
  work: PlannedWork,
  task: Task,
  occasion: "back" | "lost",
  notice: Omit<Notice, "key">,
  atMs: number,
): Effect[] {
  const key = `${task.key} ${work.view.statusOf(task).step} ${occasion}`;
  return work.post(THE_BOARD, { ...notice, key, threadId: threadOf(task) }, atMs);
}
