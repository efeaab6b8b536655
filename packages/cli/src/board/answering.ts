// Whether a reply is sent as an answer or as a comment, and what the board then made of it.

import type { BoardPost } from "@postroom/client";
import type { Directory } from "@postroom/client/agent/directory";
import { arrayOf } from "@postroom/client/agent/lists";
import { findPost } from "@postroom/client/agent/threads";
import type { Destination } from "./addressing.js";
import { numbered } from "./marks.js";
import { isInAgentProgram } from "./pane-flags.js";
import type { Place } from "./session.js";

export interface AnswerFlags {
  readonly pane: string;
  readonly answers?: boolean;
  readonly comment?: boolean;
}

/** The questions that a reply closed, and the others in its thread. */
export interface Outcome {
  readonly answered: readonly number[];
  readonly stillOpen: readonly number[];
}

/** The open questions in the thread that a reply goes to, and the one that it names. */
export async function questionsAt(
  { board, session, call }: Place,
  { threadId, replyTo }: Destination,
): Promise<BoardPost[]> {
  const open = await arrayOf(board.listQuestions({ session }, call));
  return open.filter((question) => question.threadId === threadId || question.ordinal === replyTo);
}

/** An agent must say that it answers, and so must an asker, who more often has something to add. */
export function isAnswer(
  { pane, answers, comment }: AnswerFlags,
  directory: Directory,
  { replyTo }: Destination,
  questions: readonly BoardPost[],
): boolean {
  if (answers || comment) return !comment;
  const sender = directory.get(pane);
  if (isInAgentProgram() || (sender?.program && sender.state !== "left")) return false;
  const named = questions.filter(({ ordinal }) => ordinal === replyTo);
  return (named.length > 0 ? named : questions).every(({ paneId }) => paneId !== pane);
}

/** `questions` are those that were open before the reply. */
export async function outcomeOf(
  place: Place,
  ordinal: number,
  questions: readonly BoardPost[],
): Promise<Outcome | undefined> {
  // The reply is posted, so a failure to read it back must not fail the command.
  const reply = await findPost(place, ordinal).catch(() => undefined);
  if (!reply) return undefined;
  const { answered } = reply;
  return {
    answered,
    stillOpen: questions.flatMap((open) => (answered.includes(open.ordinal) ? [] : open.ordinal)),
  };
}

export function outcomeLines({ answered, stillOpen }: Outcome): string[] {
  return [
    answered.length > 0 && `answered and closed: ${numbered(answered)}`,
    stillOpen.length > 0 &&
      `still open: ${numbered(stillOpen)}${answered.length > 0 ? "" : " (this is a comment; --answers closes a question)"}`,
  ].filter((line) => line !== false);
}
