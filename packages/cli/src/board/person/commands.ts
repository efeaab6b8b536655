// The commands for the person who supervises a fleet. Each loads its code on demand, so that the others start without it.

import type { RecordedEvent } from "@postroom/client";
import { labelOf } from "@postroom/client/agent/directory";
import type { Command } from "commander";
import { pointInTime, positiveNumber, span } from "../../parse.js";
import { count, moment } from "../../terminal/format.js";
import { printJson, warn } from "../../terminal/output.js";
import { showTable } from "../../terminal/table.js";
import { projectOf } from "../project.js";
import { type Place, readingSession } from "../session.js";

const DIGEST_SINCE = "12h";
const DIGEST_ROWS = 10;
const RUN_TIMEOUT = "30s";
const SINCE_HELP = "from then on: an age such as 90m or 2d, or a date such as 2026-01-31T09:00";

const NOTIFY_HELP = `
It tells of what needs a person already, then of each new need and each new post to "human". It carries on
across restarts of the board, and repeats nothing. The command runs with no shell, one run at a time, and
its standard input is one line of JSON:
  kind                      question, blocked, silent, died, unread or post; failed, cancelled or review
  session, paneId, persona  where, and who
  text                      the question, the post, or the note of the agent or the task
  ordinal                   the number of the question or the post, and otherwise 0
  sinceMs                   when it began, on the board's clock
  summary                   one short line with no control characters
  taskId, project, advice   only for a task; each line of advice ends in a command to paste

Exit with 0 once the person is told. A run that fails is tried again up to seven times over two hours,
unless its need ends first. At most 1,000 failed notices wait, only in memory.
A pane that posts is working, and so falls silent: end a script with "board leave" or a post of kind task-done.

Examples:
  postroom board notify -- sh -c 'notify-send -- Postroom "$(jq -r .summary)"'
  postroom board notify -- sh -c 'jq "{text: .summary}" | curl -fsS --json @- "$WEBHOOK_URL"'`;

const QUESTIONS_HELP = `
With --json, a line is a post with "type": "question" and "needsPerson", or a need with "type": "need".`;

const DIGEST_HELP = `
What needs you now is in no other part.
Blocks count if they began in that time. Finished work is the state "done", and the posts of kind task-done,
done or milestone. --json prints one object, whose parts have "total" and "items".`;

export function addPersonCommands(group: Command): void {
  group
    .command("questions")
    .description("list the open questions, oldest first, and whatever else needs a person")
    .addHelpText("after", QUESTIONS_HELP)
    .action(async () => {
      const { showQuestions } = await import("./questions.js");
      await readingSession(group, (place) => showQuestions(group, place));
    });

  group
    .command("digest")
    .description("sum up what needs a person now, and what has happened")
    .option("--since <time>", `${SINCE_HELP} (default: ${DIGEST_SINCE})`, pointInTime)
    .option("-n, --limit <rows>", "the most rows in each part", positiveNumber, DIGEST_ROWS)
    .addHelpText("after", DIGEST_HELP)
    .action(async ({ since = pointInTime(DIGEST_SINCE), limit }: { since?: number; limit: number }) => {
      const [{ digestOf }, { printDigest, reportOf }] = await Promise.all([
        import("@postroom/client/agent/digest"),
        import("./digest-text.js"),
      ]);
      await readingSession(group, async (place) => {
        const digest = reportOf(await digestOf(place, since, limit), limit);
        await (group.opts().json ? printJson(digest) : printDigest(group, digest));
      });
    });

  group
    .command("events")
    .description("list the changes of states, claims and tasks, oldest first")
    .option("--since <time>", SINCE_HELP, pointInTime)
    .action(({ since }: { since?: number }) =>
      readingSession(group, (place) => showEvents(group, place, since)),
    );

  group
    .command("notify")
    .description("run a command each time that something begins to need a person")
    .usage("[options] -- <command> [args...]")
    .argument("<command>")
    .argument("[args...]")
    .option(
      "--run-timeout <time>",
      `kill a run that lasts longer, with its process group (default: ${RUN_TIMEOUT})`,
      span,
    )
    .addHelpText("after", NOTIFY_HELP)
    .action(
      async (file: string, args: string[], { runTimeout = span(RUN_TIMEOUT) }: { runTimeout?: number }) => {
        const { notify } = await import("./notify.js");
        await readingSession(group, (place) => notify(group, place, { file, args, timeoutMs: runTimeout }));
      },
    );
}

async function showEvents(group: Command, { board, session, call }: Place, sinceMs = 0): Promise<void> {
  const { project } = projectOf();
  let isIncomplete = false;
  async function* events() {
    for await (const event of board.listEvents({ session, sinceMs }, call)) {
      isIncomplete ||= Boolean(event.incomplete);
      yield event;
    }
  }
  await showTable(group.opts(), events(), {
    TIME: (event) => moment(event.atMs),
    AGENT: labelOf,
    EVENT: (event) => event.kind,
    TEXT: (event) => textOf(event, project),
  });
  if (isIncomplete) warn("Earlier events have expired.");
}

/** It names the project unless that is `here`. */
function textOf({ kind, text, taskId, project }: RecordedEvent, here: string): string {
  const what =
    kind === "tasks-added" ? count(Number(text), "task") : [taskId, text].filter(Boolean).join(": ");
  return project && project !== here ? `${what} (in ${project})` : what;
}
