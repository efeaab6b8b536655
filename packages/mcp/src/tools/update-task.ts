import type { Task } from "@postroom/client";
import { taskNames } from "@postroom/client/agent/briefing";
import { quoteId } from "@postroom/client/agent/quoting";
import { freeText, oneName, oneOf, taskId } from "../arguments.js";
import type { Pane } from "../pane.js";
import { ToolError } from "../problems.js";
import { holderOf } from "../recipient.js";
import { countsLine, namingCause, standingOf } from "../tasks/words.js";
import { tool } from "../tool.js";

const STATES = ["review", "done", "failed", "ready", "active", "cancelled"] as const;
const OTHER_WORDS = {
  complete: "done",
  completed: "done",
  finished: "done",
  in_review: "review",
  canceled: "cancelled",
} as const;

export const updateTask = tool({
  name: "update_task",
  description: "Finish a task, hand it on, or add a note to its thread.",
  input: {
    id: taskId.optional().describe("If you hold one task, that one."),
    state: oneOf(STATES, OTHER_WORDS)
      .optional()
      .describe("ready gives it up or retries it. active hands it back to its worker."),
    note: freeText.optional().describe("What the next agent must know."),
    to: oneName.optional().describe("Its reviewer or new worker. A review goes to the lead unless given."),
  },
  async run(pane, { id = "", state, note = "", to = "" }, call) {
    if (!state && note + to === "") throw new ToolError("Give a state, a note or to.");
    if (to && state && state !== "review" && state !== "active")
      throw new ToolError(`Nobody holds a task that is ${state}. Leave out to, or give state=review.`);
    const held = id === "" ? onlyTaskOf(pane) : pane.held(id);
    const request = {
      ...pane.inProject,
      ...(held ? { project: held.project, id: held.id } : { id }),
      state,
      note,
      subagent: pane.isSubagent,
      toPaneId: to && (await holderOf(pane, to, call)),
    };
    const { task, counts } = await pane
      .once(request, (idempotencyKey) => pane.board.updateTask({ ...request, idempotencyKey }, call))
      .catch((error) => {
        throw namingCause(error);
      });
    const standing = `Task ${quoteId(task.id)} is ${standingOf({ ...task, note: "" }, pane.id)}.`;
    if (!state && !to) return [`Noted. ${standing}`];
    return [
      `${standing} ${countsLine(counts)}`,
      held && task.paneId !== pane.id && nextStep(pane, held, task),
    ];
  },
});

/** A subagent shares its pane, whose one task may be another's, and "done" cannot be taken back. */
function onlyTaskOf({ seen, isSubagent }: Pane): Task {
  const [task, other] = seen?.tasks ?? [];
  if (task && !other && !isSubagent) return task;
  const holds = `${isSubagent ? "Your pane holds" : "You hold"} ${taskNames(seen?.tasks ?? []) || "no task"}`;
  throw new ToolError(`Give id. ${holds}.`);
}

/** A reviewer need not be a worker, and one that gave a task up would only be given it again. */
function nextStep({ seen, isSubagent }: Pane, before: Task, after: Task): string | false {
  const others = isSubagent ? [] : (seen?.tasks.filter((task) => task !== before) ?? []);
  if (others.length > 0) return `You still hold ${taskNames(others)}. Call take_task to go on.`;
  return before.state === "active" && after.state !== "ready" && "Call take_task for your next.";
}
