// Turns requests about tasks into commands. Bad input throws a Refusal.

import { hash, randomUUID } from "node:crypto";
import type * as wire from "@postroom/contracts/board";
import { invalidField, limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { HUMAN, isPerson } from "../model/agents/addressing.js";
import type { AddCommand } from "../model/work/adding.js";
import type { Actor } from "../model/work/planned-work.js";
import type { TakeCommand } from "../model/work/taking.js";
import { STORED_TASK_STATES, type TaskFields } from "../model/work/task.js";
import type { UpdateCommand } from "../model/work/updating.js";
import { storedTask } from "../record/codec.js";
import { checkPaneId } from "./agent-commands.js";
import { filesIn } from "./claim-commands.js";
import { checkFields, checkText } from "./commands.js";

type FromPane = Actor & { readonly project: string; readonly idempotencyKey: string };

const ID_BYTES_MAX = 128;
const KEY_CHARS = 16;
/** More than a thread's id has beside its lead's pane id. */
const THREAD_SUFFIX_BYTES = 32;
/** More than the entry of a plan has beside its tasks, its project and its lead. */
const SET_OVERHEAD_BYTES = 256;

/** `valueBytesMax` is the largest entry that the store takes. */
export function addCommand(
  conf: BoardConf,
  request: wire.AddTasksRequest,
  valueBytesMax: number,
): AddCommand {
  const actor = actorIn(conf, request);
  const { project, paneId } = actor;
  checkFields(conf, { pane_id: paneId.padEnd(paneId.length + THREAD_SUFFIX_BYTES) });
  const tasks = tasksIn(conf, project, request.tasks);
  const json = JSON.stringify([project, paneId, tasks.map(storedTask)]);
  const size = Buffer.byteLength(json);
  if (size + SET_OVERHEAD_BYTES > valueBytesMax)
    throw limitReached(
      "plan_bytes_max",
      conf.plan_bytes_max,
      `the plan is ${size} bytes, and the store takes ${valueBytesMax} at once`,
    );
  return { type: "add-tasks", ...actor, tasks, key: callOf(request, json), atMs: Date.now() };
}

export function takeCommand(conf: BoardConf, request: wire.TakeTaskRequest): TakeCommand {
  const actor = actorIn(conf, request);
  const id = request.id && idIn(request.id, "id");
  return {
    type: "take-task",
    ...actor,
    id,
    unseenMs: request.unseenMs,
    call: callOf(request, "take"),
    atMs: Date.now(),
  };
}

export function updateCommand(conf: BoardConf, request: wire.UpdateTaskRequest): UpdateCommand {
  const { note, toPaneId } = request;
  const actor = actorIn(conf, request);
  const id = idIn(request.id, "id");
  const state = request.state === "" ? undefined : stateIn(STORED_TASK_STATES, request.state, "state");
  checkFields(conf, { to_pane_id: toPaneId });
  checkText(conf, note);
  if (!state && toPaneId + note === "")
    throw invalidField("state", "must be given, or else to_pane_id or note");
  if (toPaneId !== "" && state && state !== "active" && state !== "review")
    throw invalidField(
      "to_pane_id",
      `goes only with the states active and review, since nobody holds a task that is ${state}`,
    );
  if (toPaneId.toLowerCase() === "all")
    throw invalidField("to_pane_id", "must name one pane; a ready task is for all");
  const sinceMs = Number(request.expectedStateSinceMs);
  const expected = sinceMs === 0 ? undefined : { sinceMs, paneId: request.expectedPaneId };
  if (expected && !state && toPaneId === "")
    throw invalidField("expected_state_since_ms", "goes only with a state or to_pane_id");
  if (!expected && request.expectedPaneId !== "")
    throw invalidField("expected_pane_id", "goes only with expected_state_since_ms");
  const call = callOf(request, JSON.stringify([id, state, toPaneId, note]));
  const to = toPaneId.toLowerCase() === HUMAN ? HUMAN : toPaneId;
  return { type: "update-task", ...actor, id, state, note, toPaneId: to, expected, call, atMs: Date.now() };
}

export function stateIn<State extends string>(states: readonly State[], text: string, field: string): State {
  const state = states.find((name) => name === text.trim().toLowerCase());
  if (state) return state;
  throw invalidField(field, `is ${quote(text)} but must be one of ${states.join(", ")}`);
}

/** The tasks of one plan, held to their limits. Whether they fit together is the model's to say. */
export function tasksIn(conf: BoardConf, project: string, given: readonly TaskFields[]): TaskFields[] {
  if (given.length === 0) throw invalidField("tasks", "must not be empty");
  if (given.length > conf.tasks_max)
    throw limitReached("tasks_max", conf.tasks_max, `the plan has ${given.length} tasks`);
  const tasks = given.map(({ title, text, ...task }) => {
    const id = idIn(task.id, "tasks.id");
    checkFields(conf, { title });
    checkText(conf, text);
    const dependsOn = [...new Set(task.dependsOn.map((other) => idIn(other, "tasks.depends_on")))];
    return { id, title, text, dependsOn, files: filesIn(conf, project, task.files, `task ${quote(id)}`) };
  });
  const size = Buffer.byteLength(JSON.stringify(tasks.map(storedTask)));
  if (size <= conf.plan_bytes_max) return tasks;
  throw limitReached("plan_bytes_max", conf.plan_bytes_max, `the plan is ${size} bytes, so add it in parts`);
}

export function noRoomForTasks(conf: BoardConf, shortage: "tasks-full" | "record-full"): Refusal {
  return shortage === "tasks-full"
    ? limitReached(
        "tasks_max",
        conf.tasks_max,
        "there is no room for these tasks until earlier plans are finished",
      )
    : limitReached(
        "retention_bytes_max",
        conf.retention_bytes_max,
        "tasks would take more than a third of the record",
      );
}

/** Normalizing can take quadratic time, so it is spared all but the start of a text that is too long for an id. */
export function normalId(text: string): string {
  return text
    .trim()
    .slice(0, 4 * ID_BYTES_MAX)
    .normalize();
}

function idIn(text: string, field: string): string {
  const id = normalId(text);
  if (id !== "" && Buffer.byteLength(id) <= ID_BYTES_MAX && !/[\p{Cc}\p{Zl}\p{Zp}]/u.test(id)) return id;
  const detail = `${quote(text)} cannot be a task's id, which is 1 to ${ID_BYTES_MAX} bytes on one line`;
  throw new Refusal("INVALID_FIELD", detail, { field });
}

function actorIn(conf: BoardConf, request: FromPane): Omit<FromPane, "idempotencyKey"> {
  const { project, paneId, persona, subagent, idempotencyKey } = request;
  checkPaneId(conf, paneId);
  checkFields(conf, { project, persona, idempotency_key: idempotencyKey });
  return {
    project,
    paneId,
    persona,
    subagent,
    person: request.person || isPerson(paneId),
  };
}

/** The same for a call and its retries by key. A call with no key is like no other. */
function callOf({ project, paneId, idempotencyKey }: FromPane, content: string): string {
  return hash("sha256", JSON.stringify([project, paneId, idempotencyKey || randomUUID(), content])).slice(
    0,
    KEY_CHARS,
  );
}
