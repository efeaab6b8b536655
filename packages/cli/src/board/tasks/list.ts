import type { Task, TaskCounts } from "@postroom/client";
import { nameOf } from "@postroom/client/agent/directory";
import { holdUpsIn } from "@postroom/client/agent/hold-ups";
import { arrayOf, type Listed, PAGE_SIZE } from "@postroom/client/agent/lists";
import { summaryOf } from "@postroom/client/agent/quoting";
import { spanOf } from "@postroom/client/agent/times";
import { printable } from "@postroom/shared/text";
import stringWidth from "string-width";
import { count } from "../../terminal/format.js";
import { print, printJson, warn } from "../../terminal/output.js";
import { paint, type Style } from "../../terminal/style.js";
import { tableLines } from "../../terminal/table.js";
import { projectLabel } from "../project.js";
import type { Context } from "./context.js";
import { tallyOf, totalOf, waitOf } from "./wording.js";

interface ListFlags {
  readonly state?: string[];
  readonly allProjects?: boolean;
  readonly limit: number;
}

const TITLE_CHARS_MAX = 48;
const NOTE_CHARS_MAX = 80;

const CELL_COLUMNS_MAX = 50;
const HEADINGS = ["  TASK", "STATE", "HOLDER", "TITLE", "WAITS FOR"];

/** Each state's sign and colour. When there is no room for all tasks, those of the earlier states get it. */
const LOOKS = new Map<string, readonly [sign: string, style: Style]>([
  ["failed", ["✗", "red"]],
  ["review", ["◆", "magenta"]],
  ["active", ["●", "cyan"]],
  ["ready", ["○", "yellow"]],
  ["waiting", ["◌", "dim"]],
  ["cancelled", ["–", "red"]],
  ["done", ["✓", "green"]],
]);

export async function listTasks(context: Context, flags: ListFlags): Promise<void> {
  const { board, session, project, call, group } = context;
  const { allProjects, state: states, limit } = flags;
  const request = { session, project, allProjects, pageSize: PAGE_SIZE };
  let counts: TaskCounts | undefined;
  if (group.opts().json) {
    let left = limit;
    for await (const task of board.listTasks({ ...request, states }, call)) {
      counts = task.counts;
      await printJson(task);
      if (--left === 0) break;
    }
  } else {
    // What holds a task back may be any other, so all are read whatever is drawn.
    const tasks = await arrayOf(board.listTasks({ ...request, brief: true }, call));
    counts = tasks.at(-1)?.counts;
    const whose = allProjects ? "all projects" : projectLabel(project);
    const { lines, omissions } = drawing(tasks, flags);
    const footer = [`${whose}: ${counts ? tallyOf(counts) : "no tasks"}`, ...omissions].join(" · ");
    await print([...lines, paint("dim", printable(footer))].join("\n"));
  }
  if (!counts && !allProjects) await warnOfOtherProjects(context);
}

export async function warnOfOtherProjects({ board, session, project, call }: Context): Promise<void> {
  if (totalOf(await board.countTasks({ session, project }, call)) > 0) return;
  const total = totalOf(await board.countTasks({ session, allProjects: true }, call));
  if (total > 0) warn(`Other projects have ${count(total, "task")}; "tasks --all-projects" lists them.`);
}

function drawing(
  tasks: readonly Listed<Task>[],
  { state: states, allProjects, limit }: ListFlags,
): { lines: string[]; omissions: string[] } {
  const matching = tasks.filter(({ state }) => states?.includes(state) ?? true);
  const ranks = [...LOOKS.keys()];
  const byRank = matching.toSorted((a, b) => ranks.indexOf(a.state) - ranks.indexOf(b.state));
  const shown = new Set(byRank.slice(0, limit));
  const byProject = new Map<string, Listed<Task>[]>([...shown].map(({ project }) => [project, []]));
  for (const task of tasks) byProject.get(task.project)?.push(task);

  const lines = [...byProject].flatMap(([project, own]) => [
    ...(allProjects ? [paint("bold", printable(projectLabel(project)))] : []),
    ...table(
      own.filter((task) => shown.has(task)),
      holdUpsIn(own),
    ),
    "",
  ]);
  const left = matching.length - shown.size;
  const omissions = [
    states && tasks.length > 0 && `--state matches ${matching.length.toLocaleString("en-US")}`,
    left > 0 && `${left.toLocaleString("en-US")} left out; --state or --limit shows them`,
  ];
  return { lines, omissions: omissions.filter((words) => typeof words === "string") };
}

function table(tasks: readonly Listed<Task>[], holdUps: ReadonlyMap<string, Task>): string[] {
  const rows = tasks.map((task) => cellsOf(task, holdUps.get(task.id)));
  return tableLines(HEADINGS, rows, stringWidth, CELL_COLUMNS_MAX);
}

function cellsOf(task: Listed<Task>, holdUp: Task | undefined): string[] {
  const { id, state, paneId, title, note } = task;
  const [sign, style] = LOOKS.get(state) ?? ["?", "dim"];
  const failure = `a person${note && `: ${summaryOf(note, NOTE_CHARS_MAX)}`}`;
  return [
    `${paint(style, sign)} ${printable(id)}`,
    paint(style, printable(state)),
    printable(paneId && `${nameOf(task)}, ${spanOf(task.nowMs - task.stateSinceMs)}`),
    printable(summaryOf(title, TITLE_CHARS_MAX)),
    printable(state === "failed" ? failure : waitOf(task, holdUp)),
  ];
}
