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
The command runs with no shell, one run at a time. Its standard input is one line of JSON with kind, session,
paneId, persona, text, ordinal, sinceMs and summary, and for a task also taskId, project and advice. For example:
  postroom board notify -- sh -c 'notify-send -- Postroom "$(jq -r .summary)"'`;

export function addPersonCommands(group: Command): void {
  group
    .command("questions")
    .description("list the open questions, oldest first, and whatever else needs a person")
    .action(async () => {
      const { showQuestions } = await import("./questions.js");
      await readingSession(group, (place) => showQuestions(group, place));
    });

  group
    .command("digest")
    .description("sum up what needs a person now, and what has happened")
    .option("--since <time>", `${SINCE_HELP} (default: ${DIGEST_SINCE})`, pointInTime)
    .option("-n, --limit <rows>", "the most rows in each part", positiveNumber, DIGEST_ROWS)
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
    .option("--run-timeout <time>", `kill a run that lasts longer (default: ${RUN_TIMEOUT})`, span)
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
