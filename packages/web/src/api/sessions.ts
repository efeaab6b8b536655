import type { BoardClient } from "@postroom/client";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import { inSession } from "../protocol/common.js";
import type { Look, Mark, SessionCalls } from "../protocol/sessions.js";
import { checked, type Handlers, pageOf } from "./handler.js";

const mark = z.object({ ordinal: z.int().nonnegative(), print: z.string() });

export function sessionCalls(conf: WebConf): Handlers<BoardClient, SessionCalls> {
  return {
    sessions: (board) => pageOf(board.listSessions(), conf.list_items_max),
    lookAtSession: checked(inSession.extend({ mark: mark.optional() }), look),
    deleteSession: checked(inSession.extend({ mark }), async (board, request, once) => {
      // The board has no conditional delete, so a session that takes the name just after this look is not spared.
      const { found } = await look(board, request);
      if (found !== "same") return { found };
      // A retry could delete the session that a running agent has begun since the first attempt.
      const { deleted } = await board.deleteSession({ session: request.session }, { signal: once() });
      return { found: deleted ? "same" : "none" } as const;
    }),
  };
}

async function look(
  board: BoardClient,
  { session, mark: known }: Parameters<SessionCalls["lookAtSession"]>[0],
): Promise<Look> {
  const [mark, { storedPosts }] = await Promise.all([
    markOf(board, session, known?.ordinal),
    board.getStats({ session }),
  ]);
  const same = !known || (known.ordinal === mark.ordinal && known.print === mark.print);
  return { found: (await exists(board, session)) ? (same ? "same" : "other") : "none", mark, storedPosts };
}

/** By the post at `ordinal`, or else the newest. */
async function markOf(board: BoardClient, session: string, ordinal = 0): Promise<Mark> {
  const beforeOrdinal = ordinal && ordinal + 1;
  const { value: post } = await board
    .listPosts({ session, beforeOrdinal, newestFirst: true, limit: 1 })
    .next();
  if (post) return { ordinal: post.ordinal, print: `${post.arrivedMs}` };
  const [{ value: event }, { value: agent }] = await Promise.all([
    board.listEvents({ session, pageSize: 1 }).next(),
    board.listAgents({ session, pageSize: 1 }).next(),
  ]);
  return { ordinal: 0, print: `${event?.atMs ?? agent?.stateSinceMs}` };
}

async function exists(board: BoardClient, session: string): Promise<boolean> {
  for await (const name of board.listSessions()) if (name === session) return true;
  return false;
}
