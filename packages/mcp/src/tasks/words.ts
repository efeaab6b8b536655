// Tasks, their counts and their refusals in a few words.

import type { Task, TaskCounts } from "@postroom/client";
import { awaitedBy } from "@postroom/client/agent/hold-ups";
import { andMore, linesWithin, nameOf, quoteId, quotePhrase } from "@postroom/client/agent/quoting";
import { TASK_STATES } from "@postroom/client/agent/task-states";
import { isRefusal } from "@postroom/shared/refusal";
import { quotePath } from "../files.js";
import { ToolError } from "../problems.js";

const TITLE_CHARS_MAX = 100;
const NOTE_CHARS_MAX = 120;
const IDS_BYTES_MAX = 400;

/** Its id and its title. */
export function labelOf({ id, title }: Task): string {
  return quoteId(id) + (title && ` ${quotePhrase(title, TITLE_CHARS_MAX)}`);
}

/** Its state, with who holds it or what it waits for. */
export function standingOf(task: Task, readerId: string, holdUp?: Task): string {
  const { state, paneId, obstacle, note } = task;
  const holder = paneId === readerId ? "you" : nameOf(task);
  if (state === "active") return `active, held by ${holder}`;
  if (state === "review") return `in review with ${holder}`;
  if (state === "waiting") return `waiting for ${awaitedBy(task, holdUp, quoteIds)}`;
  if (obstacle)
    return `ready, but ${quotePath(obstacle.files[0] ?? obstacle.name)} overlaps what ${nameOf(obstacle)} holds`;
  return state + (note && state !== "done" ? `, ${quotePhrase(note, NOTE_CHARS_MAX)}` : "");
}

export function lineOf(task: Task, readerId: string, holdUp?: Task): string {
  return `- ${labelOf(task)}: ${standingOf(task, readerId, holdUp)}`;
}

export function countsLine(counts: TaskCounts): string {
  const parts = TASK_STATES.filter((state) => counts[state] > 0).map((state) => `${counts[state]} ${state}`);
  return parts.length > 0 ? `Tasks: ${parts.join(", ")}.` : "Your project has no tasks.";
}

export function quoteIds(ids: readonly string[]): string {
  return andMore(linesWithin(ids, quoteId, IDS_BYTES_MAX), ids.length);
}

export function noSuchTask(id: string): ToolError {
  return new ToolError(`Your project has no task ${quoteId(id)}. Call tasks to see its ids.`);
}

/** Turns TASK_NOT_READY into words for a model, and gives any other error back. */
export function namingCause(error: unknown): unknown {
  if (!isRefusal(error, "TASK_NOT_READY")) return error;
  const { id = "", cause = "", waits_for = "", file = "", holder = "", persona = "" } = error.metadata;
  if (cause === "unknown") return noSuchTask(id);
  const by = nameOf({ paneId: holder, persona });
  const other = "Call take_task without id for other work.";
  const words: Readonly<Record<string, string>> = {
    waiting: `waits for ${quoteIds(waits_for.split(", "))}. ${other}`,
    held: `is held by ${by}. Leave it to them, or post to them.`,
    files: `needs ${quotePath(file)}, which overlaps what ${by} holds. ${other}`,
    "not-held": "is held by nobody. Call take_task with its id first.",
    done: "is done, and that is final. For more work on it, add a task.",
    failed: "has failed. To try it again, call update_task with state=ready.",
    cancelled: `is cancelled, so do no work on it. ${other}`,
  };
  return words[cause] ? new ToolError(`Task ${quoteId(id)} ${words[cause]}`) : error;
}
