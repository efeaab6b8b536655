import type { BoardPost } from "@postroom/client";
import { departureOf, isTheBoard } from "@postroom/client/agent/names";
import { nameOf, numbersOf } from "@postroom/client/agent/quoting";
import { replyFields } from "@postroom/client/agent/threads";
import { flag, names, postNumber, postText, word } from "../arguments.js";
import type { Draft, Pane, Sent } from "../pane.js";
import { ToolError } from "../problems.js";
import { phraseOf, recipientOf } from "../recipient.js";
import type { ToolCall } from "../time-limits.js";
import { type Lines, tool } from "../tool.js";

export const post = tool({
  name: "post",
  description: "Tell others a result, a decision or a request, briefly, in a new thread.",
  input: {
    text: postText,
    to: names.optional().describe("Names from who, human, or all. Without it, nobody is notified."),
    kind: word.optional().describe("One word, such as milestone. blocked and task-done also set your state."),
  },
  async run(pane, { text, to, kind }, call) {
    const recipient = await recipientOf(pane, to, call);
    const sent = await sendOnce(pane, { text, kind: kind || "note", ...recipient?.address }, call);
    return receiptOf(sent, recipient?.phrase ?? "");
  },
});

export const reply = tool({
  name: "reply",
  description: "Reply to a post. It reaches the author and everyone in that thread.",
  input: {
    post: postNumber.describe("12 for #12."),
    text: postText,
    answers: flag.optional().describe("Closes the question. A reply from whoever was asked always does."),
    to: names.optional().describe("As in post, if not the author."),
    kind: word.optional(),
  },
  async run(pane, { post: ordinal, text, answers = false, to, kind }, call) {
    const [target, recipient] = await Promise.all([pane.post(ordinal, call), recipientOf(pane, to, call)]);
    if (isTheBoard(target) && !target.threadKey && !recipient)
      throw new ToolError(`#${ordinal} is from the board itself, which reads no replies. Just act on it.`);
    // The key gives a standalone post the same new thread each time, so that a repeated draft is equal.
    const fields = { ...replyFields(target, pane.id, `reply to ${ordinal}`), ...recipient?.address };
    const sent = await sendOnce(pane, { text, kind: kind || "reply", answers, ...fields }, call);
    return [
      ...receiptOf(sent, `${recipient?.phrase ?? phraseOf(fields, pane)}, in reply to #${ordinal}`),
      // The reply is posted, so this must not fail the call.
      ...(await outcomeOf(pane, target, sent, call).catch(() => [])),
    ];
  },
});

async function sendOnce(pane: Pane, draft: Draft, call: ToolCall): Promise<Sent> {
  const sent = await pane.send(draft, call);
  pane.settle(draft);
  return sent;
}

function receiptOf({ ordinal, durable }: Sent, phrase: string): Lines {
  return [
    `Posted #${ordinal}${phrase}.`,
    !durable && "It is shown but not stored, so a restart of the board loses it.",
  ];
}

/** What the reply did to the questions of its thread, and whether the author of `target` is there to read it. */
async function outcomeOf(pane: Pane, target: BoardPost, sent: Sent, call: ToolCall): Promise<Lines> {
  const isConcerned = ({ ordinal, threadKey }: BoardPost): boolean =>
    ordinal === target.ordinal || (threadKey === sent.threadId && ordinal < sent.ordinal);
  const [{ answered }, open, agents] = await Promise.all([
    pane.post(sent.ordinal, call),
    pane.questions(isConcerned, call),
    pane.agents(call),
  ]);
  const author = agents.find(({ paneId }) => paneId === target.paneId);
  const wasClosed = answered.length + open.length === 0 && target.kind.toLowerCase() === "question";
  return [
    answered.length > 0 && `Question ${numbersOf(answered)} is now closed.`,
    open.length > 0 &&
      `Question ${numbersOf(open.map(({ ordinal }) => ordinal))} is still open. A reply with answers=true closes it.`,
    wasClosed && `Question #${target.ordinal} was no longer open.`,
    author?.state === "left" && `${nameOf(author)} ${departureOf(author)}, and may never read it.`,
  ];
}
