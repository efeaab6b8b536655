// All that an agent needs to work on one task, in one result.

import type { BoardPost, Task } from "@postroom/client";
import {
  LIST_BYTES_MAX,
  linesWithin,
  quoteId,
  quotePart,
  quotePhrase,
  quotePost,
  withNotice,
} from "@postroom/client/agent/quoting";
import { ignoring } from "@postroom/shared/refusal";
import { quotePaths } from "../files.js";
import type { Pane } from "../pane.js";
import { type ToolCall, within } from "../time-limits.js";
import type { Lines } from "../tool.js";
import { labelOf, quoteIds, standingOf } from "./words.js";

const TEXT_BYTES_MAX = 4000;
/** The thread has what the rest leaves of a list's bytes, and at least this. */
const THREAD_BYTES_MIN = 2500;
const DEPENDENCIES_SHOWN_MAX = 5;
const DEPENDENCIES_BYTES_MAX = 1600;
const NOTE_CHARS_MAX = 240;
/** It fits in what a call has left after the longest wait. */
const READ_MS_MAX = 5000;

/** Its text, files, dependencies and thread. It never fails, because a task that was taken must reach the model. */
export async function sheetOf(pane: Pane, task: Task, call: ToolCall): Promise<Lines> {
  const [dependencies, replies] = await within(READ_MS_MAX, call.signal, (reading) =>
    Promise.all([
      dependencyLines(pane, task, reading).catch(() => [`It depends on ${quoteIds(task.dependsOn)}.`]),
      repliesOn(pane, task, reading).catch(() => "Its thread could not be read: call tasks with its id."),
    ]),
  );
  const isOwn = task.paneId !== "" && task.paneId === pane.id;
  const lines = [
    ...textLines(task, 0, TEXT_BYTES_MAX),
    task.files.length > 0 && `Files${isOwn ? ", claimed for you" : ""}: ${quotePaths(task.files)}.`,
    ...dependencies,
  ];
  if (typeof replies === "string") return [...lines, replies];
  const bytesLeft = LIST_BYTES_MAX - Buffer.byteLength(lines.filter(Boolean).join("\n"));
  return [...lines, ...threadLines(replies, pane.id, Math.max(bytesLeft, THREAD_BYTES_MIN))];
}

/** A task outlasts its thread, so the rest of a long text is read from the task. */
export function textLines({ id, text }: Task, offset: number, bytesMax = LIST_BYTES_MAX): Lines {
  if (text === "") return [];
  const { quoted, end } = quotePart(text, { offset, charsMax: bytesMax, bytesMax });
  const readOn = `call tasks with id=${quoteId(id)}, offset=${end}`;
  return [quoted, end < text.length && `[${text.length - end} more characters left out: ${readOn}]`];
}

/** The replies, or the words that stand for them. */
async function repliesOn(pane: Pane, { threadId }: Task, call: ToolCall): Promise<BoardPost[] | string> {
  const request = { session: pane.session, key: threadId };
  const thread = await pane.board.getThread(request, call).catch(ignoring("THREAD_NOT_FOUND"));
  return thread?.replies ?? "Its thread has expired.";
}

function threadLines(replies: readonly BoardPost[], readerId: string, bytesMax: number): Lines {
  const quote = (post: BoardPost): string => quotePost(post, readerId, { bytesMax: THREAD_BYTES_MIN });
  const quoted = linesWithin(replies.toReversed(), quote, bytesMax).reverse();
  const leftOut = replies.length - quoted.length;
  return [
    replies.length > 0 && withNotice("Its thread so far.", replies.slice(leftOut)),
    leftOut > 0 && `[${leftOut} earlier left out: call read_thread with post=${replies[0]?.ordinal}]`,
    ...quoted,
  ];
}

async function dependencyLines(pane: Pane, { project, dependsOn }: Task, call: ToolCall): Promise<Lines> {
  if (dependsOn.length === 0) return [];
  const tasks = await pane.tasks({ project, ids: dependsOn.slice(0, DEPENDENCIES_SHOWN_MAX) }, call);
  const described = await Promise.all(
    tasks.map(async (task) => {
      const notes = task.state === "done" ? await closingNotes(pane, task, call) : [];
      const quoted = notes.map((note) => quotePhrase(note, NOTE_CHARS_MAX));
      return `- ${labelOf(task)}: ${[standingOf(task, pane.id), ...quoted].join(", ")}`;
    }),
  );
  const lines = linesWithin(described, String, DEPENDENCIES_BYTES_MAX);
  const shown = new Set(tasks.slice(0, lines.length).map(({ id }) => id));
  const rest = dependsOn.filter((id) => !shown.has(id));
  return ["It depends on:", ...lines, rest.length > 0 && `- ${quoteIds(rest)}: call tasks with an id`];
}

/** The last note is often a reviewer's "fine". What was built is in the one with which the worker handed it over. */
async function closingNotes(pane: Pane, task: Task, call: ToolCall): Promise<string[]> {
  const replies = await repliesOn(pane, task, call);
  const isHandover = ({ paneId, kind }: BoardPost): boolean =>
    paneId === task.workerPaneId && kind === "task-review";
  const handover = typeof replies === "string" ? undefined : replies.findLast(isHandover);
  // The board heads a note with a line of its own.
  return [handover?.text.replace(/^.*\n?/, "") ?? "", task.note].filter(Boolean);
}
