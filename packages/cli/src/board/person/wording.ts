// How a need is put to a person, and what they can do about it.

import type { Need } from "@postroom/client";
import { isUnnamed, type Named } from "@postroom/client/agent/names";
import { summaryOf } from "@postroom/client/agent/quoting";
import { printable } from "@postroom/shared/text";
import type { Command } from "commander";
import { shellLine } from "../../agent/setup/command-line.js";

const NAME_CHARS_MAX = 60;
const TEXT_CHARS_MAX = 140;

const PREDICATES: Readonly<Record<string, string>> = {
  blocked: "is blocked",
  silent: "has gone silent",
  died: "died at work",
  unread: "is not being woken for its unread posts",
};

export function nameOf(pane: Named): string {
  return summaryOf(isUnnamed(pane) ? pane.paneId : pane.persona, NAME_CHARS_MAX);
}

/** One printable line: some words, and the start of anyone's text if there is any. */
export function lineOf(words: string, text: string): string {
  const start = summaryOf(text, TEXT_CHARS_MAX);
  return printable(start ? `${words}: ${start}` : words);
}

/** Who needs a person and why, such as "builder is blocked". */
export function headlineOf(need: Need): string {
  const { kind, question, atPrompt } = need;
  if (question) return `${nameOf(need)} asks #${question.ordinal}`;
  return `${nameOf(need)} ${atPrompt ? "waits at a prompt" : (PREDICATES[kind] ?? kind)}`;
}

export function adviceOf(group: Command, { kind, paneId, question, atPrompt }: Need): string {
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
  return printable(`postroom board ${shellLine([...words, ...flags])}`);
}
