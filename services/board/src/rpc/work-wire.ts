// Claims and tasks as they go on the wire.

import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { WIRE_OVERHEAD_BYTES } from "../conf.js";
import { type Claim, nameOf, type Overlap } from "../model/work/claims.js";
import { type Task, type TaskStatus, threadOf } from "../model/work/task.js";
import type { WorkView } from "../model/work/work-view.js";

export type WireClaim = Init<typeof wire.ClaimSchema>;
export type WireTask = Init<typeof wire.TaskSchema>;

/** More than the tag and the length of one string in a list. */
const ITEM_BYTES = 4;

export function wireClaim(view: WorkView, claim: Claim): WireClaim {
  const { paneId, persona, project, files, taskId, unseenMs } = claim;
  return {
    name: nameOf(claim),
    paneId,
    persona,
    project,
    taskId,
    files: [...files],
    lasting: unseenMs > 0,
    claimedMs: BigInt(claim.claimedMs),
    expiresMs: BigInt(Math.max(claim.expiresMs, view.endMs(claim, Date.now()))),
  };
}

export function wireObstacle(view: WorkView, { claim, file }: Overlap): WireClaim {
  return { ...wireClaim(view, claim), files: [file] };
}

/** `status` is how a decision left the task, which the board may have moved on from. */
export function wireTask(view: WorkView, task: Task, how: { brief: boolean; status?: TaskStatus }): WireTask {
  const { id, title, set } = task;
  const status = how.status ?? view.statusOf(task);
  const waitsFor = status.state === "done" ? [] : view.tasks.waitsFor(task);
  const state = view.tasks.stateOf(task, status);
  const overlap = state === "ready" ? view.obstacleToTask(task, "", Date.now()) : undefined;
  return {
    id,
    title,
    text: how.brief ? "" : task.text,
    dependsOn: [...task.dependsOn],
    files: [...task.files],
    state,
    paneId: status.paneId,
    persona: status.persona,
    note: status.note,
    workerPaneId: status.worker,
    project: set.project,
    leadPaneId: set.lead,
    threadId: threadOf(task),
    waitsFor,
    obstacle: overlap && wireObstacle(view, overlap),
    addedMs: BigInt(set.addedMs),
    stateSinceMs: BigInt(state === "ready" ? view.tasks.sinceMs(task) : status.sinceMs),
  };
}

/** This and `taskBytes` are upper bounds on the size in a response. */
export function claimBytes({ name, paneId, persona, project, taskId, files = [] }: WireClaim): number {
  return bytesOf([name, paneId, persona, project, taskId, ...files]);
}

export function taskBytes(task: WireTask): number {
  const { id, title, text, paneId, persona, project, threadId, leadPaneId, workerPaneId, note, obstacle } =
    task;
  const { dependsOn = [], files = [], waitsFor = [] } = task;
  const texts = [id, title, text, paneId, persona, project, threadId, leadPaneId, workerPaneId, note];
  return bytesOf(texts.concat(dependsOn, files, waitsFor)) + (obstacle ? claimBytes(obstacle) : 0);
}

function bytesOf(texts: readonly (string | undefined)[]): number {
  return Buffer.byteLength(texts.join("")) + texts.length * ITEM_BYTES + WIRE_OVERHEAD_BYTES;
}
