import { quotePosts, withNotice } from "@postroom/client/agent/quoting";
import { z } from "zod";
import { numeric, waitSeconds } from "../arguments.js";
import { ToolError } from "../problems.js";
import { Wait } from "../time-limits.js";
import { tool } from "../tool.js";
import { acknowledge, UNREAD_POSTS_MAX } from "../unread.js";

export const inbox = tool({
  name: "inbox",
  description: "Read your unread posts, and mark them read: those to you, and replies in your threads.",
  input: {
    wait_seconds: waitSeconds(0),
    limit: numeric(z.int().min(1)).optional().describe(`Up to ${UNREAD_POSTS_MAX}.`),
  },
  showsInbox: true,
  async run(pane, { wait_seconds, limit = UNREAD_POSTS_MAX }, call) {
    if (pane.isSubagent) {
      throw new ToolError("A subagent has no inbox: that is its parent's. Use catch_up or read_thread.");
    }
    const wait = new Wait(wait_seconds);
    const request = { ...pane.own, limit: Math.min(limit, UNREAD_POSTS_MAX) };
    let page = await pane.board.getInbox(request, call);
    if (page.posts.length === 0 && wait.seconds > 0) {
      await wait.during(call, async (options) => {
        page = await pane.board.getInbox({ ...request, waitMs: Infinity }, options);
      });
      // This tells a quiet board from one that went away during the wait.
      if (page.posts.length === 0) page = await pane.board.getInbox(request, call);
    }
    if (page.posts.length === 0) {
      return [wait.seconds > 0 ? `No unread posts after ${wait.seconds} s.` : "No unread posts."];
    }

    const quoted = quotePosts(page.posts, pane.id);
    const shown = page.posts.slice(0, quoted.length);
    const leftOut = page.unread - shown.length;
    return [
      withNotice(`${shown.length} unread, oldest first.`, shown),
      ...quoted,
      leftOut > 0 && `${leftOut} more left out and still unread: call inbox again.`,
      ...(await acknowledge(pane, shown, call)),
    ];
  },
});
