import type { Task } from "@postroom/client";
import { taskNames } from "@postroom/client/agent/briefing";
import { holdUpsIn, isStopped } from "@postroom/client/agent/hold-ups";
import { quoteId } from "@postroom/client/agent/quoting";
import { isRefusal } from "@postroom/shared/refusal";
import { freeText, oneName, oneOf, taskId } from "../arguments.js";
import type { Pane } from "../pane.js";
import { ToolError } from "../problems.js";
import { holderOf } from "../recipient.js";
import { whyNotOwn } from "../tasks/losses.js";
import { stalledIn } from "../tasks/stalled.js";
import { countsLine, namingCause, quoteIds, standingOf } from "../tasks/words.js";
import { tool } from "../tool.js";

const STATES = ["review", "done", "failed", "ready", "active", "cancelled"] as const;
const OTHER_WORDS = {
  complete: "done",
  completed: "done",
  finished: "done",
  in_review: "review",
  canceled: "cancelled",
} as const;
/** The causes of a refusal that a pane meets when its task has been taken away. */
const NOT_OWN = ["held", "not-held", "failed", "cancelled", "done"];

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
    const refuse = async (error: unknown, mayBeLost: boolean): Promise<never> => {
      if (!(error instanceof ToolError)) throw error;
      const why = mayBeLost && (await whyNotOwn(pane, id, call).catch(() => undefined));
      throw new ToolError(`${why || error.message}${note && " Your note was not posted."}`);
    };
    const held = id === "" ? onlyTaskOf(pane) : pane.held(id);
    if (id === "" && !held) return refuse(needsId(pane), !pane.seen?.tasks.length);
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
      .catch((error) =>
        refuse(
          namingCause(error),
          isRefusal(error, "TASK_NOT_READY") && NOT_OWN.includes(error.metadata.cause ?? ""),
        ),
      );
    const stalled =
      task.state === "waiting" || isStopped(task) ? await stalledIn(pane, task.project, call, counts) : [];
    const standing = `Task ${quoteId(task.id)} is ${standingOf({ ...task, note: "" }, pane.id, holdUpsIn(stalled).get(task.id))}.`;
    if (!state && !to) return [`Noted. ${standing}`];
    const [, ...stranded] = holdUpsIn([task, ...stalled.filter((other) => !isStopped(other))]).keys();
    return [
      `${standing} ${countsLine(counts)}`,
      stranded.length > 0 && `That holds back ${quoteIds(stranded)}.`,
      held && task.paneId !== pane.id && nextStep(pane, held, task),
    ];
  },
});

/** A subagent shares its pane, whose one task may be another's, and "done" cannot be taken back. */
function onlyTaskOf({ seen, isSubagent }: Pane): Task | undefined {
  const [task, other] = seen?.tasks ?? [];
  return other || isSubagent ? undefined : task;
}

function needsId({ seen, isSubagent }: Pane): ToolError {
  const holds = `${isSubagent ? "Your pane holds" : "You hold"} ${taskNames(seen?.tasks ?? []) || "no task"}`;
  return new ToolError(`Give id. ${holds}.`);
}

/** A reviewer need not be a worker, and one that gave a task up would only be given it again. */
function nextStep({ seen, isSubagent }: Pane, before: Task, after: Task): string | false {
  const others = isSubagent ? [] : (seen?.tasks.filter((task) => task !== before) ?? []);
  if (others.length > 0) return `You still hold ${taskNames(others)}. Call take_task to go on.`;
  return before.state === "active" && after.state !== "ready" && "Call take_task for your next.";
}
