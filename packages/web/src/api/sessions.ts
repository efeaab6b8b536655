import type { BoardClient } from "@postroom/client";
import type { WebConf } from "../conf.js";
import type { SessionCalls } from "../protocol/sessions.js";
import { checked, type Handlers, inSession, pageOf } from "./handler.js";

export function sessionCalls(conf: WebConf): Handlers<BoardClient, SessionCalls> {
  return {
    sessions: (board) => pageOf(board.listSessions(), conf.list_items_max),
    deleteSession: checked(inSession, async (board, request) => {
      await board.deleteSession(request);
      return {};
    }),
  };
}
