import type { Task, TaskCounts } from "@postroom/client";
import { taskNames } from "@postroom/client/agent/briefing";
import { quoteId } from "@postroom/client/agent/quoting";
import { taskId, WAIT_SECONDS_MAX, waitSeconds } from "../arguments.js";
import type { Pane } from "../pane.js";
import { sheetOf } from "../tasks/sheet.js";
import { takeToShow } from "../tasks/taking.js";
import { countsLine, labelOf, lineOf } from "../tasks/words.js";
import { type ToolCall, Wait } from "../time-limits.js";
import { type Lines, tool } from "../tool.js";

const HINDRANCES_SHOWN_MAX = 3;

export const takeTask = tool({
  name: "take_task",
  description:
    "Get your next task, with its text and thread: one that you hold or were handed, or else a ready one. " +
    "Claims its files.",
  input: { id: taskId.optional().describe("Only this one."), wait_seconds: waitSeconds(0) },
  showsTasks: true,
  async run(pane, { id = "", wait_seconds }, call) {
    const own = await heldLines(pane, pane.seen?.tasks ?? [], id, call);
    if (own) return own;
    const waitMs = Math.ceil(new Wait(wait_seconds).seconds * 1000);
    return takeToShow(pane, { id, waitMs }, call, async ({ task, counts }) => {
      if (task) return taskLines(pane, task, "You have taken", pane.seen?.tasks ?? [], call);
      // A wait also ends when the pane is handed a task.
      const handed = waitMs > 0 && (await heldLines(pane, (await pane.look(call)).tasks, id, call));
      return handed || whyNone(pane, counts, call);
    });
  },
});

/** The task among those held that the caller means, if any. It is only listed: a take would make a reviewer a worker. */
async function heldLines(
  pane: Pane,
  held: readonly Task[],
  id: string,
  call: ToolCall,
): Promise<Lines | undefined> {
  // The pane's tasks are a subagent's parent's, or another subagent's.
  if (id === "" && pane.isSubagent) return undefined;
  const first = id === "" ? held.toSorted(byUrgency)[0] : pane.held(id);
  const [task] = first
    ? await pane.tasks({ project: first.project, ids: [first.id], brief: false }, call)
    : [];
  return task?.paneId === pane.id ? taskLines(pane, task, "You hold", held, call) : undefined;
}

/** Reviews, which others wait for, the oldest first. Then the latest of the rest, as one that was just handed back. */
function byUrgency(a: Task, b: Task): number {
  if (a.state !== b.state) return a.state === "review" ? -1 : 1;
  return a.state === "review" ? a.stateSinceMs - b.stateSinceMs : b.stateSinceMs - a.stateSinceMs;
}

async function taskLines(
  pane: Pane,
  task: Task,
  opening: string,
  held: readonly Task[],
  call: ToolCall,
): Promise<Lines> {
  const isReview = task.state === "review";
  const others = pane.isSubagent ? [] : held.filter(({ threadId }) => threadId !== task.threadId);
  const update = `call update_task with id=${quoteId(task.id)}, a note`;
  return [
    `${opening} task ${labelOf(task)}${isReview ? ", to review" : ""}.`,
    ...(await sheetOf(pane, task, call)),
    isReview
      ? `Check the work, then ${update}, and state=done, or state=active to hand it back.`
      : `When finished, ${update} of what you did, and state=review, or done if it needs none. ` +
        "If you cannot do it: failed, or ready to leave it to another.",
    others.length > 0 && `You also hold ${taskNames(others)}.`,
  ];
}

async function whyNone(pane: Pane, counts: TaskCounts, call: ToolCall): Promise<Lines> {
  const { waiting, ready, active, review, done, failed, cancelled } = counts;
  const wait = pane.isSubagent
    ? `Report to your parent, or call take_task with wait_seconds=${WAIT_SECONDS_MAX}.`
    : `End your turn if posts wake you, or call take_task with wait_seconds=${WAIT_SECONDS_MAX}.`;
  const none = (why: string): string => `No task for you: ${why}. ${countsLine(counts)}`;
  const examples = async (states: string[]): Promise<Lines> => {
    const tasks = await pane.tasks({ states, limit: HINDRANCES_SHOWN_MAX }, call);
    return tasks.map((task) => lineOf(task, pane.id));
  };
  if (ready > 0) return [none("the files of the ready ones are held"), ...(await examples(["ready"])), wait];
  if (active + review > 0) return [none("others are working, and more may become ready"), wait];
  if (waiting + failed > 0) {
    return [
      none(waiting > 0 ? "a failed or cancelled task holds back the rest" : "only failed ones are left"),
      ...(await examples(waiting > 0 ? ["failed", "cancelled"] : ["failed"])),
      "The board has flagged that for a person. End your turn.",
    ];
  }
  if (done + cancelled > 0) return [none("all are finished"), "End your turn."];
  return [countsLine(counts), `If a plan is on its way: ${wait}`];
}
