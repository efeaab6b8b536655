import { quote } from "@postroom/shared/text";
import { HUMAN, isPerson } from "../agents/addressing.js";
import { isRunning } from "../agents/agent.js";
import type { Effect } from "../board.js";
import { noteOf } from "../cut.js";
import { displace, filesOf } from "./losses.js";
import type { Actor, PlannedWork, WorkDecision } from "./planned-work.js";
import { releaseFiles } from "./releasing.js";
import { claimOf, isHeld, isOpen, type Task, type TaskStatus, threadOf } from "./task.js";
import type { Hindrance } from "./work-view.js";

/** board.proto says what each state asks for, and of whom. */
export interface UpdateCommand extends Actor {
  readonly type: "update-task";
  readonly project: string;
  readonly id: string;
  readonly state: TaskStatus["state"] | undefined;
  readonly note: string;
  readonly toPaneId: string;
  /** The task as the caller read it. */
  readonly expected?: Pick<TaskStatus, "sinceMs" | "paneId"> | undefined;
  /** The same for a call and its retries. */
  readonly call: string;
  readonly atMs: number;
}

/** A state, and the holder that goes with it, or "". */
type Target = Pick<TaskStatus, "state" | "paneId">;

export function decideUpdate(work: PlannedWork, command: UpdateCommand): WorkDecision {
  const { project, id, paneId, toPaneId, call, atMs } = command;
  const { view } = work;
  const task = view.tasks.find(project, id);
  if (!task) return { verdict: "not-ready", effects: [], hindrance: { cause: "unknown", id } };
  const before = view.statusOf(task);
  const accepted = (effects: readonly Effect[]): WorkDecision => ({
    verdict: "accepted",
    effects,
    task: { task, status: view.statusOf(task) },
  });
  if (before.call === call || before.earlierCalls.includes(call)) return accepted([]);
  if (!isAsExpected(work, task, command))
    return { verdict: "not-ready", effects: [], hindrance: { cause: "changed", id } };
  const isRepeated = repeatsLastChange(before, command);
  if (isRepeated && ["", before.note].includes(noteOf(command.note))) return accepted([]);
  if (isRepeated || (!command.state && !toPaneId))
    return accepted(postNote(work, task, command, "note", `On task ${id}:`, []));
  if (work.agents.get(toPaneId)?.state === "left" && toPaneId !== HUMAN) {
    const detail = `task ${quote(id)} cannot go to ${quote(toPaneId)}, which has left`;
    return { verdict: "bad-request", effects: [], fault: { field: "to_pane_id", detail } };
  }
  const target = targetOf(work, task, command);
  const hindrance = hindranceTo(work, task, command, target);
  if (hindrance) return { verdict: "not-ready", effects: [], hindrance: { ...hindrance, id } };

  const { state } = target;
  // As when its holder gives it back just after losing it. It keeps its place in the queue.
  if (state === "ready" && before.state === "ready")
    return accepted(command.note ? postNote(work, task, command, "note", `On task ${id}:`, []) : []);
  const told = [target.paneId, before.paneId].filter((other) => other !== "" && other !== paneId);
  const isLast = !isOpen(state) && isLastOpen(work, task);
  const heading = `Task ${id} ${wordsFor(work, target)}.${isLast ? " No task of its plan is open now." : ""}`;
  const isRoutine = !command.person && isOpen(before.state) && state !== "failed" && !isLast;
  const isNews = !isRoutine || command.note !== "" || told.length > 0;
  const lease = target.paneId !== "" && work.leaseFor({ paneId: target.paneId }, atMs);
  return accepted([
    ...(isNews ? postNote(work, task, command, state, heading, told) : []),
    ...(before.paneId === target.paneId ? [] : releaseFiles(work, filesOf(task), before.paneId, atMs)),
    ...(lease ? displace(work, filesOf(task), target.paneId, atMs) : []),
    ...(state === "done" ? refreshWakes(work, [paneId, before.worker, task.set.lead], atMs) : []),
    ...work.change(task, { state, changedBy: paneId, call, note: noteOf(command.note), ...lease }, atMs),
  ]);
}

/** No caller can have read a change that is only planned. */
function isAsExpected({ view }: PlannedWork, task: Task, { expected }: UpdateCommand): boolean {
  if (!expected) return true;
  const { step, paneId } = view.statusOf(task);
  const isPlanned = step !== view.tasks.statusOf(task).step;
  return !isPlanned && paneId === expected.paneId && view.tasks.sinceMs(task) === expected.sinceMs;
}

/** As a caller with no key does, to retry. */
function repeatsLastChange(status: TaskStatus, { paneId, state, toPaneId }: UpdateCommand): boolean {
  const isOwn = status.changedBy === paneId && status.call !== "" && status.paneId !== paneId;
  return isOwn && status.state === state && (toPaneId === "" || toPaneId === status.paneId);
}

function targetOf(
  { view, agents, limits }: PlannedWork,
  task: Task,
  { state, toPaneId, paneId, atMs }: UpdateCommand,
): Target {
  const status = view.statusOf(task);
  // A script that has ended does not say that it has left. A reviewer may have made no call that makes it an agent.
  const isThere = (other: string): boolean => {
    const agent = agents.get(other);
    if (!agent) return other !== "" && (other !== task.set.lead || isPerson(other));
    const isRecent = atMs - agent.lastSeenMs < limits.claim_ttl_ms;
    return agent.state !== "left" && (isRecent || isRunning(agent) || isPerson(other, agent));
  };
  if (!state) return { state: status.state === "review" ? "review" : "active", paneId: toPaneId };
  if (!isHeld(state)) return { state, paneId: "" };
  if (toPaneId !== "") return { state, paneId: toPaneId };
  if (state === "active")
    return isThere(status.worker) ? { state, paneId: status.worker } : { state: "ready", paneId: "" };
  const reviewer = [status.reviewer, task.set.lead].find((other) => other !== paneId && isThere(other));
  return { state, paneId: reviewer ?? HUMAN };
}

function hindranceTo(
  { view }: PlannedWork,
  task: Task,
  command: UpdateCommand,
  target: Target,
): Hindrance | undefined {
  const { paneId, person, state: wanted, toPaneId, atMs } = command;
  const [status, state] = [view.statusOf(task), view.stateOf(task)];
  if (state === "done") return { cause: state };
  if (wanted === "cancelled") return undefined;
  const judges = wanted === "done" || wanted === "failed" || wanted === "review";
  if (isHeld(state)) {
    const mayAct = status.paneId === paneId || person || (paneId === task.set.lead && !judges);
    if (!mayAct) return { cause: "held", overlap: { claim: claimOf(task, status), file: "" } };
    return undefined;
  }
  if ((judges && !person) || (wanted === "active" && toPaneId === ""))
    return { cause: state === "failed" || state === "cancelled" ? state : "not-held" };
  if (target.paneId === "") return undefined;
  const waitsFor = view.tasks.waitsFor(task);
  if (waitsFor.length > 0) return { cause: "waiting", waitsFor };
  const overlap = view.obstacleToTask(task, target.paneId, atMs);
  return overlap && { cause: "files", overlap };
}

function isLastOpen({ view }: PlannedWork, task: Task): boolean {
  const isOtherOpen = (other: Task): boolean => other !== task && isOpen(view.statusOf(other).state);
  return isOpen(view.statusOf(task).state) && !view.tasks.inSet(task.set.key).findLast(isOtherOpen);
}

/** They are for all who follow the thread, so they name the holder. */
function wordsFor(work: PlannedWork, { state, paneId }: Target): string {
  if (state === "review") return `is handed to ${work.labelOf(paneId)} to review`;
  if (state === "active") return `is handed to ${work.labelOf(paneId)} to work on`;
  return state === "failed" ? "has failed" : state === "ready" ? "is free to be taken again" : `is ${state}`;
}

function postNote(
  work: PlannedWork,
  task: Task,
  command: UpdateCommand,
  kind: string,
  heading: string,
  to: string[],
): Effect[] {
  const { note, call, atMs } = command;
  const headed = `${heading}${note && `\n${note}`}`;
  const text = note && Buffer.byteLength(headed) > work.limits.text_bytes_max ? note : headed;
  // One that read the post of a write cut short found nothing changed, so it is told again.
  const key = to.length > 0 ? `${call} ${work.head}` : call;
  return work.post(command, { key, kind: `task-${kind}`, text, threadId: threadOf(task), to }, atMs);
}

/** Wake-ups that get tasks done are no idle chatter, so those who had a part start again with a full wakes_max. */
function refreshWakes({ agents }: PlannedWork, paneIds: readonly string[], atMs: number): Effect[] {
  return paneIds.flatMap((paneId) => {
    const agent = agents.get(paneId);
    if (!agent?.run || agent.state === "left") return [];
    return agents.saveIfChanged({ ...agent, run: { ...agent.run, wakes: {} } }, atMs) ?? [];
  });
}
