// `board tasks` and its subcommands. Those that draw or parse load their code on demand, so that others start without it.

import { TASK_STATES } from "@postroom/client/agent/task-states";
import { quote } from "@postroom/shared/text";
import { type Command, InvalidArgumentError, Option } from "commander";
import { collect, nonEmpty, once, positiveNumber } from "../../parse.js";
import { asPane, asPaneOrPerson } from "../pane-flags.js";
import { PROJECT_HELP, projectOption } from "../project.js";
import { changeTask } from "./change.js";
import { inProject } from "./context.js";

const ROWS = 50;

const EXAMPLES = `
Without --pane you are a person, in a script too, and may change a task that another holds. A pane that you
name has a worker's rights, or a lead's for its own plan. A shell of Claude Code or Codex must name one.
${PROJECT_HELP}

Examples:
  postroom board tasks add api "Add the endpoints" --file src/api
  postroom board tasks add ui "Draw the cart" --depends-on api
  postroom board tasks add --plan plan.json
  postroom board tasks --state failed,review
  postroom board tasks reassign api builder
  postroom board tasks take --pane w1 --wait --json`;
const PLAN_HELP = `
A plan is JSON, and is added whole or not at all. Only "id" is needed, and files are from the project's root:
  [{ "id": "api", "title": "Add the endpoints", "text": "...", "files": ["src/api"] },
   { "id": "ui", "dependsOn": ["api"] }]
The list may also be the "tasks" of an object, and "depends_on" will do for "dependsOn".`;
const TAKE_HELP = `
With no id, a task that the pane holds already comes first, such as one that it was handed.
It exits with 3 if there is none to be had, and with 124 if a wait lasts longer than --timeout.
Give each worker a pane of its own. Its task is ready again after "board leave", or once the pane has not been
seen for the board's claim_ttl_ms, so during long work run "board status working" now and then.

  export POSTROOM_PANE=worker-1
  while task=$(postroom board tasks take --wait --timeout 600 --json); do
    id=$(printf %s "$task" | jq -r .id)
    if ./work.sh "$id"; then postroom board tasks done -- "$id"
    else postroom board tasks fail --note "work.sh failed" -- "$id"; fi
  done
  postroom board leave`;

/** Each command that changes a task: the state that it asks for, and what it does. */
const CHANGES = [
  ["done <id>", "done", "finish a task, which lets those that depend on it start"],
  ["review <id> [name]", "review", "hand a task to a reviewer (default: its last one, its lead or a person)"],
  ["rework <id> [name]", "active", "send a task back from review (default: to its worker)"],
  ["reassign <id> <name>", "", "hand a task to another pane; one in review stays so"],
  ["fail <id>", "failed", "say that a task has failed, which needs a person"],
  ["cancel <id>", "cancelled", "give a task up, which holds back those that depend on it"],
  ["retry <id>", "ready", "make a failed, cancelled or held task ready for anyone"],
] as const;

export function addTaskCommands(group: Command): void {
  const tasks = group
    .command("tasks")
    .description("draw the plan, or add, take and change its tasks")
    .addOption(projectOption())
    .addHelpText("after", EXAMPLES);

  tasks
    .command("list", { isDefault: true })
    .description("draw the tasks with what each waits for (the default)")
    .option("--state <states>", `only these, with commas between: ${TASK_STATES.join(", ")}`, statesOf)
    .option("--all-projects", "those of every project")
    .option(
      "-n, --limit <rows>",
      `the most tasks to show; the failed get a row first, and the done last (default: ${ROWS}, or with --json all)`,
      positiveNumber,
    )
    .allowExcessArguments()
    .action(async (flags, command: Command) => {
      const [word] = command.args;
      const names = tasks.commands.map((each) => each.name()).join(", ");
      if (word !== undefined)
        throw new Error(`${quote(word)} is no command of "board tasks"; they are ${names}`);
      const { listTasks } = await import("./list.js");
      const limit = flags.limit ?? (group.opts().json ? Infinity : ROWS);
      await inProject(command, (context) => listTasks(context, { ...flags, limit }));
    });

  tasks
    .command("show")
    .description("print a task with its text and the last 30 posts of its thread, or with --json all")
    .argument("<id>", "", nonEmpty)
    .action(async (id: string, _, command: Command) => {
      const { showTaskCalled } = await import("./show.js");
      await inProject(command, (context) => showTaskCalled(context, id));
    });

  asPaneOrPerson(tasks.command("add [id] [title]"))
    .description("add one task, or a plan from --plan or else standard input")
    .option("--text <text>", "what is to be done")
    .option("--depends-on <ids>", "the tasks that must be done first, with commas between", collect)
    .option("--file <path>", "a file or a folder that its holder gets; repeatable", collect)
    .addOption(
      new Option("--plan <file>", "a JSON file, or - for standard input")
        .argParser(once)
        .conflicts(["text", "dependsOn", "file"]),
    )
    .option("--key <key>", "an idempotency key: adding the same again with it adds nothing")
    .addHelpText("after", PLAN_HELP)
    .action(async (id: string | undefined, title: string | undefined, flags, command: Command) => {
      const { addTasks } = await import("./add.js");
      await addTasks(command, { ...flags, id, title });
    });

  asPane(tasks.command("take"))
    .description("take the task that has been ready longest, or the named one, and print it")
    .argument("[id]", "", nonEmpty)
    .option("-w, --wait", "if there is none, wait for one")
    .addHelpText("after", TAKE_HELP)
    .action(async (id: string | undefined, { wait }: { wait?: boolean }, command: Command) => {
      const { takeTask } = await import("./take.js");
      await inProject(command, (context) => takeTask(context, { id, wait }));
    });

  for (const [usage, state, description] of CHANGES) {
    const command = asPaneOrPerson(tasks.command(usage))
      .description(description)
      .option("--note <text>", "what was done or went wrong, for the task's thread")
      .action(() => {
        const [id = "", to] = command.args;
        return inProject(command, (context) =>
          changeTask(context, { id, state, to, note: command.opts().note }),
        );
      });
    if (state === "ready") command.alias("give-back");
  }
}

function statesOf(given: string, earlier: string[] = []): string[] {
  const states = given.split(",").map((state) => state.trim().toLowerCase());
  if (states.every((state) => TASK_STATES.some((known) => known === state))) return [...earlier, ...states];
  throw new InvalidArgumentError(`Each must be one of: ${TASK_STATES.join(", ")}.`);
}
