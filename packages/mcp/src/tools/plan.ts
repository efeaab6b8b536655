import type { TaskState } from "@postroom/client";
import { holdUpsIn } from "@postroom/client/agent/hold-ups";
import { linesWithin, quoteId } from "@postroom/client/agent/quoting";
import { TASK_STATES } from "@postroom/client/agent/task-states";
import { z } from "zod";
import { fields, freeText, list, numeric, oneOf, paths, taskId, word } from "../arguments.js";
import { checkSpelling, fileOf, quotePath } from "../files.js";
import type { Pane } from "../pane.js";
import { ToolError } from "../problems.js";
import { sheetOf, textLines } from "../tasks/sheet.js";
import { stalledIn } from "../tasks/stalled.js";
import { countsLine, labelOf, lineOf, noSuchTask, quoteIds, standingOf } from "../tasks/words.js";
import type { ToolCall } from "../time-limits.js";
import { type Lines, tool } from "../tool.js";

const TASKS_SHOWN_MAX = 100;

const newTask = fields("a task", {
  id: taskId.refine((id) => id !== "", "is empty"),
  title: word.optional(),
  text: freeText.optional().describe("All that its worker needs."),
  depends_on: list(taskId).optional().describe("Ids that must be done first."),
  files: paths.optional().describe("Files and folders that it changes, from the project's root."),
});

export const addTasks = tool({
  name: "add_tasks",
  description: "Add a plan for agents to take with take_task. All or none. You are its lead.",
  input: { tasks: list(newTask) },
  async run(pane, { tasks: given }, call) {
    const tasks = given.map(({ depends_on: dependsOn, files = [], ...task }) => ({
      ...task,
      dependsOn,
      files: files.map((path) => pathOf(pane, path, task.id)),
    }));
    const request = { ...pane.inProject, tasks, subagent: pane.isSubagent };
    const { counts } = await pane.once(request, (idempotencyKey) =>
      pane.board.addTasks({ ...request, idempotencyKey }, call),
    );
    const holdUps = holdUpsIn(await stalledIn(pane, request.project, call, counts));
    const stuck = tasks.map(({ id }) => id).filter((id) => holdUps.has(id));
    const causes = new Set(stuck.flatMap((id) => holdUps.get(id)?.id ?? []));
    return [
      `Added ${tasks.length}. ${countsLine(counts)}`,
      stuck.length > 0 &&
        `${quoteIds(stuck)} cannot start: held back by the failed or cancelled ${quoteIds([...causes])}.`,
      "Idle agents that have called take_task are told. Post to any others. Notes and reviews come to your inbox.",
    ];
  },
});

export const tasks = tool({
  name: "tasks",
  description: "List your project's tasks, with who holds each or what it waits for. With id, read one.",
  input: {
    id: taskId.optional(),
    state: oneOf(TASK_STATES).optional(),
    offset: numeric(z.int().min(0)).optional(),
  },
  readOnly: true,
  async run(pane, { id = "", state, offset = 0 }, call) {
    if (id !== "") return oneTask(pane, id, offset, call);
    const counts = await pane.board.countTasks({ session: pane.session, project: pane.place.project }, call);
    const groups: TaskState[][] = state
      ? [[state]]
      : [TASK_STATES.filter((other) => other !== "done"), ["done"]];
    const limit = offset + TASKS_SHOWN_MAX;
    const listed = (await Promise.all(groups.map((states) => pane.tasks({ states, limit }, call)))).flat();
    const holdUps = holdUpsIn(await stalledIn(pane, pane.place.project, call, counts));
    const lines = linesWithin(listed.slice(offset, limit), (task) =>
      lineOf(task, pane.id, holdUps.get(task.id)),
    );
    const total = groups.flat().reduce((sum, counted) => sum + counts[counted], 0);
    const end = offset + lines.length;
    return [
      countsLine(counts),
      ...lines,
      end < total &&
        `${total - end} more left out: call tasks with ${state ? `state=${state}, ` : ""}offset=${end}.`,
    ];
  },
});

function pathOf({ place }: Pane, given: string, id: string): string {
  const { project, path } = fileOf(given, place);
  checkSpelling(given, place);
  if (project === place.project) return path;
  throw new ToolError(
    `${quotePath(given)} of task ${quoteId(id)} is in another repository. Leave it out, and have its worker claim it.`,
  );
}

async function oneTask(pane: Pane, id: string, offset: number, call: ToolCall): Promise<Lines> {
  const project = pane.held(id)?.project ?? pane.place.project;
  const [task] = await pane.tasks({ project, ids: [id], brief: false }, call);
  if (!task) throw noSuchTask(id);
  if (offset > 0 && offset >= task.text.length)
    throw new ToolError(`Its text has only ${task.text.length} characters. Give a smaller offset.`);
  const stalled = task.state === "waiting" ? await stalledIn(pane, project, call) : [];
  return [
    `Task ${labelOf(task)} is ${standingOf(task, pane.id, holdUpsIn(stalled).get(id))}.`,
    ...(offset > 0 ? textLines(task, offset) : await sheetOf(pane, task, call)),
  ];
}
