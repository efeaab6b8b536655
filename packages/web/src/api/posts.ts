import type { BoardClient } from "@postroom/client";
import { ignoring } from "@postroom/shared/refusal";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import { inSession } from "../protocol/common.js";
import type { Draft, Post, PostCalls } from "../protocol/posts.js";
import { draft, range } from "../protocol/posts.js";
import { checked, type Handlers, pageOf } from "./handler.js";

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
    threadIds.map((key) => board.getThreadRoot({ session, key }).catch(ignoring("THREAD_NOT_FOUND"))),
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
