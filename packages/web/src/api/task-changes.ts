// What a person does to the plan. The board itself checks names, sizes and rights.

import type { BoardClient, Task } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { Failure } from "../problem.js";
import type { TaskCalls } from "../protocol/tasks.js";

/** Of four bytes each, these and a suffix fit in an id. */
const ID_CHARS_MAX = 30;
const SUFFIX_CHARS = 4;
/** A line or a remark after a path, with which the board would take it for another file. */
const AFTER_PATH = /(?::|#L)\d[\dL:-]*$|\s\([^()]*\)$/;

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
  const misspelt = files.find((file) => AFTER_PATH.test(file));
  if (misspelt) {
    const path = quote(misspelt.replace(AFTER_PATH, ""));
    throw new Failure("refused", `${quote(misspelt)} would protect nothing; give the path alone, ${path}`);
  }
  const add = async (id: string): Promise<{ id: string }> => {
    const plan = { ...actor, tasks: [{ id, title, text, dependsOn, files }] };
    const { tasks } = await board.addTasks({ ...plan, person: true, idempotencyKey: key }).catch(refuseLimit);
    return { id: tasks[0]?.id ?? id };
  };
  if (given.trim() !== "") return add(given);
  // A retry takes the same steps, and so comes to the same id.
  const id = idFrom(title);
  return add(id).catch(async (error: unknown) => {
    if (!isRefusal(error, "INVALID_FIELD") || !(await findTask(board, { ...actor, id }))) throw error;
    return add(`${id}-${key.slice(-SUFFIX_CHARS)}`);
  });
}

export async function changeTask(
  board: BoardClient,
  { key, seen, ...change }: Parameters<TaskCalls["changeTask"]>[0],
): Promise<{ stale: boolean }> {
  const task = await findTask(board, change);
  const parts = ["threadId", "state", "paneId", "stateSinceMs"] as const;
  if (parts.some((part) => task?.[part] !== seen[part])) return { stale: true };
  await board.updateTask({ ...change, person: true, idempotencyKey: key }).catch(refuseLimit);
  return { stale: false };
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
