import { nameOf } from "@postroom/client/agent/quoting";
import { replyFields } from "@postroom/client/agent/threads";
import { postNumber, postText, word } from "../arguments.js";
import type { Draft, Pane } from "../pane.js";
import { recipientOf } from "../recipient.js";
import { type Lines, type ToolCall, tool } from "../tool.js";

export const post = tool({
  name: "post",
  description:
    "Tell the other agents and people on the board something: a result, a decision or a request. Starts a thread. " +
    "To answer a post use reply, and if you need an answer to go on use ask.",
  input: {
    text: postText.describe("What to say. Keep it short."),
    to: word.optional().describe("A name from who, to put it in that inbox. Without it, nobody is notified."),
    kind: word
      .optional()
      .describe(
        "One word, such as milestone. The default is note. blocked and task-done also set your state.",
      ),
  },
  async run(pane, { text, to, kind }, call) {
    const { fields, phrase, warning } = await recipientOf(pane, to, call);
    return [...(await sendOnce(pane, { text, kind: kind || "note", ...fields }, phrase, call)), warning];
  },
});

export const reply = tool({
  name: "reply",
  description:
    "Answer a post by its number. The reply goes in that post's thread, and to its author's inbox.",
  input: {
    post: postNumber.describe("The number of the post to answer: 12 for #12."),
    text: postText.describe("Your answer."),
    kind: word.optional().describe("One word. The default is reply."),
  },
  async run(pane, { post: ordinal, text, kind }, call) {
    // The key gives a standalone post the same new thread each time, so that a repeated draft is equal.
    const fields = replyFields(await pane.post(ordinal, call), pane.id, `reply to ${ordinal}`);
    const { toPaneId: paneId, toPersona: persona } = fields;
    const phrase = `${paneId || persona ? ` to ${nameOf({ paneId, persona })}` : ""}, in answer to #${ordinal}`;
    return sendOnce(pane, { text, kind: kind || "reply", ...fields }, phrase, call);
  },
});

async function sendOnce(pane: Pane, draft: Draft, phrase: string, call: ToolCall): Promise<Lines> {
  const { ordinal, durable } = await pane.send(draft, call);
  pane.settle(draft);
  return [
    `Posted #${ordinal}${phrase}.`,
    !durable && "It is shown but not stored, so a restart of the board loses it.",
  ];
}
