import type { BoardClient } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import type { BoardCalls, Draft, Page, Post } from "../protocol.js";
import { checked, type Handlers, pageOf } from "./handler.js";

export const inSession = z.object({ session: z.string() });

const ordinal = z.int().nonnegative();
const optionalText = z.string().optional();
const filter = z.object({
  paneId: optionalText,
  kind: optionalText,
  threadId: optionalText,
  text: optionalText,
});
const draft = inSession.extend({
  paneId: z.string(),
  persona: z.string(),
  text: z.string().min(1),
  key: z.string().min(1),
  threadId: optionalText,
  replyTo: ordinal.optional(),
  toPaneId: optionalText,
  toPersona: optionalText,
});
const ROOTS_MAX = 200;
const KINDS_MAX = 8;

/** The board itself checks names, sizes and rights. */
export function boardCalls(conf: WebConf): Handlers<BoardClient, BoardCalls> {
  return {
    sessions: (board) => pageOf(board.listSessions(), conf.list_items_max),
    posts: checked(inSession.extend({ beforeOrdinal: ordinal, filter }), (board, request) =>
      pageOf(board.listPosts({ ...request, newestFirst: true, limit: conf.page_size + 1 }), conf.page_size),
    ),
    roots: checked(inSession.extend({ threadIds: z.array(z.string()).max(ROOTS_MAX) }), roots),
    questions: checked(
      inSession.extend({ beforeOrdinal: ordinal, kinds: z.array(z.string()).max(KINDS_MAX) }),
      (board, request) => questions(board, request, conf.page_size),
    ),
    say: checked(draft, say),
    deleteSession: checked(inSession, async (board, request) => {
      await board.deleteSession(request);
      return {};
    }),
  };
}

async function roots(
  board: BoardClient,
  { session, threadIds }: Parameters<BoardCalls["roots"]>[0],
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

async function questions(
  board: BoardClient,
  { session, beforeOrdinal, kinds }: Parameters<BoardCalls["questions"]>[0],
  size: number,
): Promise<Page<Post>> {
  const posts = new Map<number, Post>();
  let more = false;
  for (const kind of kinds) {
    const request = { session, beforeOrdinal, newestFirst: true, limit: size + 1, filter: { kind } };
    const page = await pageOf(board.listPosts(request), size);
    more ||= page.more;
    for (const question of page.items) {
      const answer = await firstAnswer(board, session, question);
      posts.set(question.ordinal, question);
      if (answer) posts.set(answer.ordinal, answer);
    }
  }
  return { items: [...posts.values()].sort((a, b) => a.ordinal - b.ordinal), more };
}

async function firstAnswer(board: BoardClient, session: string, question: Post): Promise<Post | undefined> {
  const { ordinal: afterOrdinal, threadId, paneId } = question;
  const filter = threadId ? { threadId } : { toPaneId: paneId };
  for await (const post of board.listPosts({ session, afterOrdinal, filter })) {
    if (post.paneId !== paneId && (threadId || post.replyTo === afterOrdinal)) return post;
  }
  return undefined;
}

async function say(board: BoardClient, { key, ...post }: Draft): Promise<ReturnType<BoardCalls["say"]>> {
  const { session, paneId } = post;
  const { ordinal, durable } = await board.post({
    ...post,
    kind: post.toPaneId || post.threadId ? "reply" : "note",
    threadId: post.threadId || `${paneId}/${key}`,
    idempotencyKey: key,
  });
  // A post makes its pane a working agent, and the board would soon report the person as silent.
  await board.setStatus({ session, paneId, state: "idle" });
  return { ordinal, durable };
}
