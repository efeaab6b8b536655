import type { BoardClient } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import type { Draft, Post, PostCalls } from "../protocol/posts.js";
import { checked, type Handlers, inSession, pageOf } from "./handler.js";

const ordinal = z.int().nonnegative();
const optionalText = z.string().optional();
const filter = z.object({
  withPaneId: optionalText,
  kind: optionalText,
  threadId: optionalText,
  search: optionalText,
});
const range = inSession.extend({
  beforeOrdinal: ordinal.optional(),
  afterOrdinal: ordinal.optional(),
  filter,
});
const draft = inSession.extend({
  paneId: z.string(),
  persona: z.string(),
  text: z.string().min(1),
  key: z.string().min(1),
  threadId: optionalText,
  replyTo: ordinal.optional(),
  answers: z.boolean().optional(),
  toPaneId: optionalText,
  toPersona: optionalText,
});
const ROOTS_MAX = 200;

/** The board itself checks names, sizes and rights. */
export function postCalls(conf: WebConf): Handlers<BoardClient, PostCalls> {
  return {
    posts: checked(range, (board, request) =>
      pageOf(
        board.listPosts({
          ...request,
          newestFirst: request.beforeOrdinal !== undefined,
          limit: conf.page_size + 1,
        }),
        conf.page_size,
      ),
    ),
    roots: checked(inSession.extend({ threadIds: z.array(z.string()).max(ROOTS_MAX) }), roots),
    say: checked(draft, say),
  };
}

async function roots(
  board: BoardClient,
  { session, threadIds }: Parameters<PostCalls["roots"]>[0],
): Promise<Post[]> {
  const found = await Promise.all(
    threadIds.map((key) =>
      board.getThreadRoot({ session, key }).catch((error: unknown) => {
        if (!isRefusal(error, "THREAD_NOT_FOUND")) throw error;
      }),
    ),
  );
  return found.flatMap((root) => root ?? []);
}

async function say(board: BoardClient, { key, ...post }: Draft): Promise<ReturnType<PostCalls["say"]>> {
  const { ordinal, durable } = await board.post({
    ...post,
    kind: post.toPaneId || post.threadId ? "reply" : "note",
    threadId: post.threadId || `${post.paneId}/${key}`,
    idempotencyKey: key,
    person: true,
  });
  return { ordinal, durable };
}
