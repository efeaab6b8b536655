import type { NewTask } from "@postroom/client";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { count } from "../../terminal/format.js";
import { show } from "../../terminal/output.js";
import { checkSpelling, fileAt, type Project, projectLabel, projectOf } from "../project.js";
import { inProject } from "./context.js";
import { readPlan } from "./plan-file.js";
import { tallyOf } from "./wording.js";

interface Given {
  readonly id: string | undefined;
  readonly title: string | undefined;
  readonly text?: string;
  readonly dependsOn?: string[];
  readonly file?: string[];
  readonly plan?: string;
  readonly key?: string;
}

export async function addTasks(command: Command, given: Given): Promise<void> {
  const tasks = await tasksIn(projectOf(command.optsWithGlobals()), given);
  await inProject(command, async ({ board, session, project, actor, call, group }) => {
    const added = await board.addTasks(
      { session, project, ...actor, tasks, idempotencyKey: given.key },
      call,
    );
    const what = tasks.length === 1 ? added.tasks[0]?.id : count(tasks.length, "task");
    await show(group.opts(), added, `added ${what} to ${projectLabel(project)} · ${tallyOf(added.counts)}`);
  });
}

async function tasksIn(home: Project, { id, title, text, dependsOn, file, plan }: Given): Promise<NewTask[]> {
  if (id === undefined) {
    if (text !== undefined || dependsOn || file || (plan === undefined && process.stdin.isTTY))
      throw new Error("give the task's id, or a plan with --plan FILE");
    // A plan means the same in whichever folder it is added.
    return (await readPlan(plan ?? "-")).map((task) => withPaths(home, task, home.folder));
  }
  if (plan !== undefined) throw new Error("give one task's id or --plan, not both");
  if (title === undefined && /^-$|\.json$/i.test(id))
    throw new Error(
      `to add the plan in ${quote(id)}, write --plan before it; a task with that id needs a title`,
    );
  const ids = dependsOn?.flatMap((list) => list.split(",")).filter((other) => other.trim() !== "");
  return [withPaths(home, { id, title, text, dependsOn: ids, files: file }, home.cwd)];
}

function withPaths(home: Project, task: NewTask, from: string): NewTask {
  const files = task.files?.map((given) => {
    const { project, path } = fileAt(home, given, from);
    checkSpelling(home, given, { from });
    if (project === home.project) return path;
    throw new Error(`${quote(given)} of task ${quote(task.id)} is in another project, ${project}`);
  });
  return { ...task, files };
}
