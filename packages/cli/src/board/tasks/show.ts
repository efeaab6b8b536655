import type { BoardPost, Task } from "@postroom/client";
import { Directory, labelOf } from "@postroom/client/agent/directory";
import { holdUpsIn, STALLED_STATES } from "@postroom/client/agent/hold-ups";
import { arrayOf, PAGE_SIZE } from "@postroom/client/agent/lists";
import { isRefusal } from "@postroom/shared/refusal";
import { messageOf, printable } from "@postroom/shared/text";
import { count, moment } from "../../terminal/format.js";
import { print, printJson, warn } from "../../terminal/output.js";
import { paint } from "../../terminal/style.js";
import { projectLabel } from "../project.js";
import { BRANCHES, Rows } from "../rows.js";
import { quoted } from "../text-lines.js";
import { type Context, noSuchTask } from "./context.js";
import { idsOf, situationOf, waitOf } from "./wording.js";

const REPLIES_SHOWN = 30;

export async function showTaskCalled(context: Context, id: string): Promise<void> {
  const { board, session, project, call } = context;
  const { value: task } = await board.listTasks({ session, project, ids: [id] }, call).next();
  if (!task) throw await noSuchTask(context, id);
  await showTask(context, task);
}

export async function showTask(context: Context, task: Task): Promise<void> {
  const { board, session, project, call, group } = context;
  const replies = await repliesTo(context, task);
  if (group.opts().json) return printJson({ ...task, replies });

  const directory = await Directory.load(context);
  const request = { session, project, states: STALLED_STATES, brief: true, pageSize: PAGE_SIZE };
  const stalled = task.state === "done" ? [] : await arrayOf(board.listTasks(request, call));
  const paneOf = (paneId: string): string => labelOf(directory.get(paneId) ?? { paneId, persona: "" });
  const facts = {
    state: `${situationOf(task).replace(/^\w+ /, "")}${task.state === "waiting" ? "" : `, since ${moment(task.stateSinceMs)}`}`,
    "waits for": waitOf(task, holdUpsIn(stalled).get(task.id)),
    "depends on": task.dependsOn.join(", "),
    "needed by": idsOf(stalled.filter(({ waitsFor }) => waitsFor.includes(task.id)).map(({ id }) => id)),
    files: task.files.join(", "),
    worker: task.workerPaneId === task.paneId ? "" : paneOf(task.workerPaneId),
    note: replies.length > 0 ? "" : task.note,
    added: `by ${paneOf(task.leadPaneId)} to ${projectLabel(project)}, ${moment(task.addedMs)}`,
    thread: task.threadId,
  };
  await print(
    paint("bold", printable(`${task.id}${task.title && `: ${task.title}`}`)),
    ...Object.entries(facts).flatMap(([name, value]) =>
      value ? `  ${paint("dim", name.padEnd(12))}${printable(value)}` : [],
    ),
    ...(task.text ? ["", quoted(task.text).join("\n")] : []),
    ...(replies.length > 0 ? ["", threadLines(directory, replies).join("\n")] : []),
  );
}

/** A task that has just been taken must be printed even if its thread cannot be read. */
async function repliesTo({ board, session, call }: Context, { threadId: key }: Task): Promise<BoardPost[]> {
  try {
    return (await board.getThread({ session, key }, call)).replies;
  } catch (error) {
    call.signal.throwIfAborted();
    warn(
      isRefusal(error, "THREAD_NOT_FOUND")
        ? "Its thread has expired."
        : `Its thread cannot be read: ${messageOf(error)}`,
    );
    return [];
  }
}

function threadLines(directory: Directory, replies: readonly BoardPost[]): string[] {
  const shown = replies.slice(-REPLIES_SHOWN);
  const rows = new Rows(shown, { directory, columns: process.stdout.columns || Infinity, folds: false });
  const earlier = replies.length - shown.length;
  return [
    ...(earlier > 0 ? [rows.fold(`${count(earlier, "earlier post")}; "board tail --thread" shows all`)] : []),
    ...shown.flatMap((post) => rows.post(post, post === shown.at(-1) ? BRANCHES.lastReply : BRANCHES.reply)),
  ];
}
