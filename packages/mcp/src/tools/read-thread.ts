import { LIST_BYTES_MAX, quoteHistory, quotePost, withNotice } from "@postroom/client/agent/quoting";
import { z } from "zod";
import { numeric, postNumber } from "../arguments.js";
import { ToolError } from "../problems.js";
import { tool } from "../tool.js";

const POSTS_MAX = 50;

export const readThread = tool({
  name: "read_thread",
  description: "Read the thread that a post is in, or the rest of a post that was cut.",
  input: {
    post: postNumber.describe("12 for #12."),
    since: numeric(z.int().min(0)).optional().describe("A post's number."),
    offset: numeric(z.int().min(0)).optional().describe("Only this post, from this character."),
  },
  readOnly: true,
  async run(pane, { post: ordinal, since, offset }, call) {
    const post = await pane.post(ordinal, call);
    if (offset && offset >= post.text.length) {
      throw new ToolError(`#${ordinal} has only ${post.text.length} characters. Give a smaller offset.`);
    }
    if (offset !== undefined || !post.threadKey) {
      return [
        withNotice("", [post]),
        quotePost(post, pane.id, { offset, charsMax: LIST_BYTES_MAX, bytesMax: LIST_BYTES_MAX }),
      ];
    }

    const request = { afterOrdinal: since, filter: { threadId: post.threadKey }, limit: POSTS_MAX + 1 };
    const posts = await pane.posts(request, call);
    const quoted = quoteHistory(posts.slice(0, POSTS_MAX), pane.id);
    const last = posts[quoted.length - 1]?.ordinal;
    if (last === undefined) return [`The thread of #${ordinal} has no posts after #${since}.`];
    return [
      withNotice(`The thread of #${ordinal}, oldest first.`, posts, quoted.length),
      ...quoted,
      quoted.length < posts.length &&
        `Later posts were left out: call read_thread with post=${ordinal}, since=${last}.`,
    ];
  },
});
