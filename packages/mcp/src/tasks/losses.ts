// Why a pane may not change a task that it takes to be its own.

import type { Task } from "@postroom/client";
import { isStopped } from "@postroom/client/agent/hold-ups";
import { namedIn } from "@postroom/client/agent/names";
import { quoteId, quotePhrase } from "@postroom/client/agent/quoting";
import { isTaskChange } from "@postroom/client/agent/task-states";
import type { Pane } from "../pane.js";
import type { ToolCall } from "../time-limits.js";
import { standingOf } from "./words.js";

const POSTS_SEARCHED_MAX = 50;
const NOTE_CHARS_MAX = 240;
const LEADS_CHOICES =
  "You can try it again with state=ready, cancel what depends on it and add new tasks, " +
  "or ask a person, who may mark it done.";

/** Undefined unless the task was taken from the pane, has failed or is cancelled. With no id, it is the last one lost. */
export async function whyNotOwn(pane: Pane, id: string, call: ToolCall): Promise<string | undefined> {
  const tasks = await pane.tasks({ ids: id === "" ? [] : [id] }, call);
  const lost = await lostAmong(pane, tasks, call);
  const task = lost ?? (id === "" ? undefined : tasks.find(isStopped));
  if (!task) return undefined;
  const standing = standingOf({ ...task, note: "" }, pane.id);
  const note = task.note && `: ${quotePhrase(task.note, NOTE_CHARS_MAX)}`;
  const news = `Task ${quoteId(task.id)} ${lost ? "was taken from you, and " : ""}is ${standing}${note}.`;
  if (pane.isSubagent) return `${news} Stop work on it, and tell your parent.`;
  if (isStopped(task) && task.leadPaneId === pane.id) return `${news} ${LEADS_CHOICES}`;
  return `${news} Stop work on it${lost ? ", and read your inbox" : ""}.`;
}

/** A task does not name those who held it before, but each of them was told in its thread. */
async function lostAmong(pane: Pane, tasks: readonly Task[], call: ToolCall): Promise<Task | undefined> {
  const byThread = new Map(tasks.map((task) => [task.threadId, task]));
  const request = { filter: { toPaneId: pane.id }, newestFirst: true, limit: POSTS_SEARCHED_MAX };
  for (const post of await pane.posts(request, call)) {
    const task = byThread.get(post.threadId);
    const place = namedIn(post).findIndex(({ paneId }) => paneId === pane.id);
    if (!task || place < 0 || !isTaskChange(post)) continue;
    const wasHanded = place === 0 && (post.kind === "task-active" || post.kind === "task-review");
    const hadItSince = task.stateSinceMs > post.arrivedMs && (wasHanded || task.workerPaneId === pane.id);
    return hadItSince || task.paneId === pane.id ? undefined : task;
  }
  return undefined;
}
