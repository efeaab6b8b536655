// What a person does to the plan. The board itself checks names, sizes and rights.

import type { BoardClient, Task } from "@postroom/client";
import { EXTRAS } from "@postroom/client/agent/misspelling";
import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { Failure } from "../problem.js";
import type { TaskCalls } from "../protocol/tasks.js";

/** Of four bytes each, these and a suffix fit in an id. */
const ID_CHARS_MAX = 30;
const SUFFIX_CHARS = 4;
/** Normalizing and `EXTRAS` take quadratic time, so they see only this much of a title or a path. */
const READ_CHARS_MAX = 256;

export async function findTask(
  board: BoardClient,
  { session, project, id }: { session: string; project: string; id: string },
): Promise<Task | undefined> {
  return (await board.listTasks({ session, project, ids: [id] }).next()).value ?? undefined;
}

export async function addTask(
  board: BoardClient,
  request: Parameters<TaskCalls["addTask"]>[0],
): Promise<{ id: string }> {
  const { key, id: given, title, text, dependsOn, files, ...actor } = request;
  if (title === "") throw new Failure("refused", "a task needs a title");
  for (const file of files) {
    const [extras] = EXTRAS.exec(file.slice(-READ_CHARS_MAX)) ?? [];
    if (!extras) continue;
    const path = quote(file.slice(0, -extras.length));
    throw new Failure("refused", `${quote(file)} would protect nothing; give the path alone, ${path}`);
  }
  const add = async (id: string): Promise<{ id: string }> => {
    const plan = { ...actor, tasks: [{ id, title, text, dependsOn, files }] };
    const { tasks } = await board.addTasks({ ...plan, person: true, idempotencyKey: key }).catch(refuseLimit);
    return { id: tasks[0]?.id ?? id };
  };
  if (given.trim() !== "") return add(given);
  // A retry takes the same steps, and so comes to the same id.
  const id = idFrom(title.slice(0, READ_CHARS_MAX));
  return add(id).catch(async (error: unknown) => {
    if (!isRefusal(error, "INVALID_FIELD") || !(await findTask(board, { ...actor, id }))) throw error;
    return add(`${id}-${key.slice(-SUFFIX_CHARS)}`);
  });
}

export async function changeTask(
  board: BoardClient,
  { key, ...change }: Parameters<TaskCalls["changeTask"]>[0],
): Promise<{ state: string }> {
  const { task } = await board
    .updateTask({ ...change, person: true, idempotencyKey: key })
    .catch(refuseLimit);
  return { state: task.state };
}

/** As many of a title's first words as fit. */
function idFrom(title: string): string {
  const [first = "task", ...rest] =
    title
      .normalize()
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  let id = [...first].slice(0, ID_CHARS_MAX).join("");
  for (const word of rest) {
    if (id.length + word.length >= ID_CHARS_MAX) break;
    id += `-${word}`;
  }
  return id;
}

/** A limit leaves no doubt that nothing was done, and sending the same again will not help. */
function refuseLimit(error: unknown): never {
  throw isRefusal(error, "LIMIT_REACHED") ? new Failure("refused", error.detail) : error;
}
