// How a need is put to a person, and what they can do about it.

import type { Need, Task } from "@postroom/client";
import { nameOf } from "@postroom/client/agent/directory";
import { summaryOf } from "@postroom/client/agent/quoting";
import { printable } from "@postroom/shared/text";
import type { Command } from "commander";
import { shellLine } from "../../agent/setup/command-line.js";
import { count } from "../../terminal/format.js";

const TITLE_CHARS_MAX = 60;
const TEXT_CHARS_MAX = 140;

const PREDICATES: Readonly<Record<string, string>> = {
  blocked: "is blocked",
  silent: "has gone silent",
  died: "died at work",
  unread: "is not being woken for its unread posts",
};

/** For each kind of need that is of a task: what its pane did, and each remedy with its command. */
const TASK_NEEDS: Readonly<
  Record<string, readonly [deed: string, remedies: Readonly<Record<string, string>>]>
> = {
  failed: ["failed", { show: "Read its thread", retry: "Try it again", cancel: "Give it up" }],
  cancelled: ["cancelled", { show: "See what needs it", retry: "Bring it back", done: "Go on without it" }],
  review: ["asks you to review", { show: "Read its thread", done: "Accept it", rework: "Send it back" }],
};

/** Such as "task api (Add the endpoints)". */
export function taskLabel({ id, title }: Pick<Task, "id" | "title">): string {
  return `task ${id}${title && ` (${summaryOf(title, TITLE_CHARS_MAX)})`}`;
}

/** One printable line: some words, and the start of anyone's text if there is any. */
export function lineOf(words: string, text: string): string {
  const start = summaryOf(text, TEXT_CHARS_MAX);
  return printable(start ? `${words}: ${start}` : words);
}

/** Who needs a person and why, such as "builder is blocked". `where` follows a task's name. */
export function headlineOf(need: Need, where = ""): string {
  const { kind, question, atPrompt, task, holdsBack } = need;
  const effect = holdsBack > 0 ? `, needed directly by ${count(holdsBack, "task")}` : "";
  if (task) return `${nameOf(need)} ${TASK_NEEDS[kind]?.[0] ?? kind} ${taskLabel(task)}${where}${effect}`;
  if (question) return `${nameOf(need)} asks #${question.ordinal}`;
  return `${nameOf(need)} ${atPrompt ? "waits at a prompt" : (PREDICATES[kind] ?? kind)}`;
}

/** Printable lines that say what to do. */
export function adviceOf(group: Command, need: Need): string[] {
  const { kind, task } = need;
  if (!task) return [agentAdvice(group, need)];
  return Object.entries(TASK_NEEDS[kind]?.[1] ?? {}).map(([verb, words]) => {
    const flags = [...(verb === "rework" ? ["--note", "TEXT"] : []), "--project", task.project];
    const rest = task.id.startsWith("-") ? [...flags, "--", task.id] : [task.id, ...flags];
    return `${words}: ${commandLine(group, "tasks", verb, ...rest)}`;
  });
}

/** The commands that settle a task's need, for where there is no room for `adviceOf`. */
export function remediesOf({ kind }: Need): string {
  return `postroom board tasks ${Object.keys(TASK_NEEDS[kind]?.[1] ?? {}).join("|")}`;
}

function agentAdvice(group: Command, { kind, paneId, question, atPrompt }: Need): string {
  const message = `${commandLine(group, "post", "--to", paneId)} "TEXT"`;
  const leave = commandLine(group, "leave", "--pane", paneId);
  if (question) return replyAdvice(group, question.ordinal);
  if (atPrompt) return "Answer in its terminal.";
  if (kind === "died") return `Start it again in its folder, or give it up: ${leave}`;
  if (kind === "silent") return `Look at its terminal. If it has gone: ${leave}`;
  return kind === "unread"
    ? `Prompt it in its terminal. If agents have woken it too often, your post will do: ${message}`
    : `Tell it: ${message}`;
}

export function replyAdvice(group: Command, ordinal: number): string {
  return `Answer: ${commandLine(group, "reply", String(ordinal))} "TEXT"`;
}

/** A command to paste into a shell, for the board and the session that this one was given. */
export function commandLine(group: Command, ...words: string[]): string {
  const given = ["session", "address"].filter((name) => group.getOptionValueSource(name) === "cli");
  const flags = given.flatMap((name) => [`--${name}`, group.getOptionValue(name)]);
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  return printable(`postroom board ${shellLine(words.toSpliced(end, 0, ...flags))}`);
}
