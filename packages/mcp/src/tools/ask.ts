import type { BoardPost } from "@postroom/client";
import {
  LIST_BYTES_MAX,
  QUOTE_NOTICE,
  quotePost,
  quotePosts,
  summaryOf,
  withNotice,
} from "@postroom/client/agent/quoting";
import { names, postText, WAIT_SECONDS_MAX, waitSeconds } from "../arguments.js";
import type { Pane } from "../pane.js";
import { explain, ToolError } from "../problems.js";
import { awaitReplies, postQuestion, type Question } from "../question.js";
import { recipientOf } from "../recipient.js";
import { type ToolCall, Wait } from "../time-limits.js";
import { type Lines, tool } from "../tool.js";
import { markShown, UNREAD_POSTS_MAX } from "../unread.js";

const ANSWER_CHARS_MAX = 4000;
const NOTE_CHARS_MAX = 160;

export const ask = tool({
  name: "ask",
  description: "Ask what you cannot go on without, and wait for the answer. A late one comes to your inbox.",
  input: {
    text: postText.describe("With what a reader needs to answer it."),
    to: names.optional().describe("As in post. Without it, whoever watches the board."),
    wait_seconds: waitSeconds(45),
  },
  showsInbox: true,
  async run(pane, { text, to, wait_seconds }, call) {
    const wait = new Wait(wait_seconds);
    const recipient = await recipientOf(pane, to, call);
    const draft = { text, kind: "question", ...recipient?.address };
    const question = await postQuestion(pane, draft, call);
    const asked = `Asked as #${question.ordinal}${recipient?.phrase ?? ""}.`;
    const waitOn = pane.isSubagent
      ? "To go on waiting, ask the same again: that adds no post."
      : `The answer will come to your inbox. End your turn if posts wake you, or call inbox with wait_seconds=${WAIT_SECONDS_MAX}.`;
    try {
      const note = summaryOf(text, NOTE_CHARS_MAX);
      if (!pane.isSubagent)
        await pane.setStatus({ state: "blocked", note, questionOrdinal: question.ordinal }, call);
      const { answer, comments, isOpen } = await awaitReplies(pane, question, wait, call);
      if (answer) {
        const lines = await answered(pane, question, answer, comments, call);
        pane.settle(draft);
        return lines;
      }
      if (!isOpen)
        return [
          `${asked} It has been closed outside its thread: call catch_up with since=${question.ordinal}.`,
        ];
      const others = await otherPosts(pane, comments, undefined, LIST_BYTES_MAX, call);
      return [
        `${asked} No answer came in ${wait.seconds} s. It is still open${pane.isSubagent ? "" : ", and you show as blocked"}.`,
        others.quoted.length > 0 &&
          withNotice("These came meanwhile. Replies to it are only comments.", others.shown),
        ...others.quoted,
        ...others.notices,
        waitOn,
      ];
    } catch (error) {
      throw new ToolError(`${asked} ${explain(error, pane.session)}\n${waitOn}`);
    }
  },
});

async function answered(
  pane: Pane,
  question: Question,
  answer: BoardPost,
  comments: readonly BoardPost[],
  call: ToolCall,
): Promise<Lines> {
  const quoted = quotePost(answer, pane.id, { charsMax: ANSWER_CHARS_MAX });
  // Marking the answer read would do this too, but posts that do not fit may stand before it.
  if (!pane.isSubagent) await pane.setStatus({ state: "working" }, call);
  const others = await otherPosts(pane, comments, answer, LIST_BYTES_MAX - Buffer.byteLength(quoted), call);
  return [
    `Your question #${question.ordinal} has an answer. ${QUOTE_NOTICE}`,
    quoted,
    others.quoted.length > 0 && "These comments and other posts came before it:",
    ...others.quoted,
    ...others.notices,
    !pane.isSubagent && "Your question is answered, and your state is working again.",
  ];
}

/**
 * The unread posts up to the answer, or else up to the last comment. The read mark covers all that comes before it,
 * so the answer is marked read only if those fit too. A subagent gets the comments alone, and marks nothing.
 */
async function otherPosts(
  pane: Pane,
  comments: readonly BoardPost[],
  answer: BoardPost | undefined,
  bytesMax: number,
  call: ToolCall,
): Promise<{ shown: BoardPost[]; quoted: string[]; notices: Lines }> {
  if (pane.isSubagent) {
    const quoted = quotePosts(comments, pane.id, bytesMax);
    return {
      shown: comments.slice(0, quoted.length),
      quoted,
      notices: [quoted.length < comments.length && "More comments were left out: call read_thread."],
    };
  }
  const { posts, unread } = await pane.board.getInbox({ ...pane.own, limit: UNREAD_POSTS_MAX }, call);
  const through = answer ? answer.ordinal - 1 : (comments.at(-1)?.ordinal ?? 0);
  const quoted = quotePosts(
    posts.filter(({ ordinal }) => ordinal <= through),
    pane.id,
    bytesMax,
  );
  const isAnswerNext = answer !== undefined && posts[quoted.length]?.ordinal === answer.ordinal;
  const shown = posts.slice(0, quoted.length + Number(isAnswerNext));
  const problem = await markShown(pane, shown, call);
  return {
    shown,
    quoted,
    notices: [problem, unread > shown.length && `Your inbox has ${unread - shown.length} unread.`],
  };
}
