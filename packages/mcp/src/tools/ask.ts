import type { BoardPost } from "@postroom/client";
import { blockedOn } from "@postroom/client/agent/questions";
import { LIST_BYTES_MAX, QUOTE_NOTICE, quotePost, quotePosts } from "@postroom/client/agent/quoting";
import { postText, WAIT_SECONDS_MAX, waitSeconds, word } from "../arguments.js";
import type { Draft, Pane, Sent } from "../pane.js";
import { explain, ToolError } from "../problems.js";
import { recipientOf } from "../recipient.js";
import { type Lines, type ToolCall, tool } from "../tool.js";
import { acknowledge, UNREAD_POSTS_MAX } from "../unread.js";
import { Wait } from "../waiting.js";

const ANSWER_CHARS_MAX = 4000;
const WAIT_ON = `To go on waiting, call inbox with wait_seconds=${WAIT_SECONDS_MAX}. Do not post the question again.`;

export const ask = tool({
  name: "ask",
  description:
    "Ask a question that you cannot go on without, and wait for the answer. You show as blocked until someone " +
    "replies. If the wait ends first, the question stays open and the answer comes to your inbox.",
  input: {
    text: postText.describe("The question, with what a reader needs to answer it."),
    to: word
      .optional()
      .describe("A name from who. Without it, the question is for whoever watches the board."),
    wait_seconds: waitSeconds(45),
  },
  showsInbox: true,
  async run(pane, { text, to, wait_seconds }, call) {
    const wait = new Wait(wait_seconds);
    const { fields, phrase, warning } = await recipientOf(pane, to, call);
    const draft = { text, kind: "question", ...fields };
    const question = await post(pane, draft, call);
    try {
      await pane.setStatus(blockedOn(text), call);
      const answer = await answerTo(pane, question, wait, call);
      if (answer) {
        pane.settle(draft);
        return await withEarlierUnread(pane, question, answer, call);
      }
      const { unread } = await pane.board.getInbox({ ...pane.own, limit: 1 }, call);
      return [
        `Asked as #${question.ordinal}${phrase}. No answer came in ${wait.seconds} s, and you show as blocked.`,
        warning,
        unread > 0 && `Your inbox has ${unread} unread.`,
        WAIT_ON,
      ];
    } catch (error) {
      throw new ToolError(`Asked as #${question.ordinal}. ${explain(error, pane.session)}\n${WAIT_ON}`);
    }
  },
});

/** To ask the same again is a retry until the agent has read an answer, and a new question after that. */
async function post(pane: Pane, draft: Draft, call: ToolCall): Promise<Sent> {
  const question = await pane.send(draft, call);
  if (question.accepted) return question;
  const [answer, self] = await Promise.all([storedAnswerTo(pane, question, call), pane.self(call)]);
  if (!answer || answer.ordinal > (self?.readOrdinal ?? 0)) return question;
  pane.settle(draft);
  return pane.send(draft, call);
}

/** It reads the thread and not the inbox, from which a hook or another call may take the answer first. */
async function answerTo(
  pane: Pane,
  question: Sent,
  wait: Wait,
  call: ToolCall,
): Promise<BoardPost | undefined> {
  const request = { session: pane.session, ...repliesTo(question) };
  let answer: BoardPost | undefined;
  await wait.during(call, async (options) => {
    for await (const event of pane.board.watch(request, options)) {
      if (event.type !== "post" || event.post.paneId === pane.id) continue;
      answer = event.post;
      return;
    }
  });
  return answer ?? storedAnswerTo(pane, question, call);
}

async function storedAnswerTo(pane: Pane, question: Sent, call: ToolCall): Promise<BoardPost | undefined> {
  const replies = await pane.posts({ ...repliesTo(question), limit: UNREAD_POSTS_MAX }, call);
  return replies.find(({ paneId }) => paneId !== pane.id);
}

function repliesTo({ ordinal, threadId }: Sent): { afterOrdinal: number; filter: { threadId: string } } {
  return { afterOrdinal: ordinal, filter: { threadId } };
}

/** The read mark covers all that comes before it, so the answer is marked read only if those posts fit too. */
async function withEarlierUnread(
  pane: Pane,
  question: Sent,
  answer: BoardPost,
  call: ToolCall,
): Promise<Lines> {
  const quoted = quotePost(answer, pane.id, { charsMax: ANSWER_CHARS_MAX });
  const { posts, unread } = await pane.board.getInbox({ ...pane.own, limit: UNREAD_POSTS_MAX }, call);
  const earlier = posts.filter(({ ordinal }) => ordinal < answer.ordinal);
  const others = quotePosts(earlier, pane.id, LIST_BYTES_MAX - quoted.length);
  const isAnswerNext = posts[others.length]?.ordinal === answer.ordinal;
  const shown = posts.slice(0, others.length + Number(isAnswerNext));
  return [
    `Your question #${question.ordinal} has an answer. ${QUOTE_NOTICE}`,
    quoted,
    others.length > 0 && "These came to your inbox before it:",
    ...others,
    unread > shown.length && `${unread - shown.length} more left out and still unread: call inbox.`,
    ...(await acknowledge(pane, { shown, answers: [answer] }, call)),
  ];
}
