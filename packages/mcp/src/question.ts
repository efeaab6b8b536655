// Posting a question once, and following its thread.

import { isDeepStrictEqual } from "node:util";
import type { BoardPost } from "@postroom/client";
import type { Draft, Pane } from "./pane.js";
import type { ToolCall, Wait } from "./time-limits.js";

export type Question = Pick<BoardPost, "ordinal" | "threadId">;

export interface Replies {
  /** The post that closed the question. */
  readonly answer?: BoardPost;
  /** The last few of others' replies before that. */
  readonly comments: readonly BoardPost[];
  readonly isOpen: boolean;
}

const COMMENTS_MAX = 20;

/** To ask the same again adds nothing while the question is open, or while its answer has not been read. */
export async function postQuestion(pane: Pane, draft: Draft, call: ToolCall): Promise<Question> {
  const isSame = (open: BoardPost): boolean =>
    open.paneId === pane.id &&
    open.threadKey !== "" &&
    open.subagent === pane.isSubagent &&
    open.text === draft.text &&
    isDeepStrictEqual(recipientsOf(open), recipientsOf(draft));
  const [open] = pane.seen?.agent?.questionOrdinals.length ? await pane.questions(isSame, call) : [];
  if (open) return open;

  const sent = await pane.send(draft, call);
  if (sent.accepted) return sent;
  const { answer, isOpen } = await storedReplies(pane, sent, call);
  const readOrdinal = pane.isSubagent ? 0 : (pane.seen?.agent?.readOrdinal ?? 0);
  if (isOpen || (answer && answer.paneId !== pane.id && answer.ordinal > readOrdinal)) return sent;
  pane.settle(draft);
  return pane.send(draft, call);
}

/** It watches the thread and not the inbox, from which a hook or another call may take the answer first. */
export async function awaitReplies(
  pane: Pane,
  question: Question,
  wait: Wait,
  call: ToolCall,
): Promise<Replies> {
  await wait.during(call, async (options) => {
    for await (const event of pane.board.watch(repliesTo(pane, question), options))
      if (event.type === "post" && event.post.answered.includes(question.ordinal)) return;
  });
  return storedReplies(pane, question, call);
}

async function storedReplies(pane: Pane, question: Question, call: ToolCall): Promise<Replies> {
  // In this order, an answer that comes between the two calls is found.
  const open = await pane.questions(({ ordinal }) => ordinal === question.ordinal, call);
  let comments: BoardPost[] = [];
  for await (const post of pane.board.listPosts(repliesTo(pane, question), call)) {
    if (post.answered.includes(question.ordinal)) return { answer: post, comments, isOpen: false };
    if (post.paneId !== pane.id) comments = [...comments, post].slice(-COMMENTS_MAX);
  }
  return { comments, isOpen: open.length > 0 };
}

function repliesTo({ session }: Pane, { ordinal, threadId }: Question) {
  return { session, afterOrdinal: ordinal, filter: { threadId } };
}

function recipientsOf({ toPaneId, toPersona, toPaneIds = [] }: Draft | BoardPost): Set<string> {
  return new Set([toPaneId || toPersona || "", ...toPaneIds]);
}
