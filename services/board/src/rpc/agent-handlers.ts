import type { BoardService } from "@postroom/contracts/board";
import type { Handlers } from "@postroom/server/rpc/handlers";
import type { BoardConf } from "../conf.js";
import { checkPaneId, statusCommand } from "../session/agent-commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Sessions } from "../session/sessions.js";
import { agentsPage } from "./agent-pages.js";
import { decidedFor } from "./decisions.js";
import { answerInbox } from "./inbox.js";
import { needs, read, synced, syncedToWrite } from "./session-calls.js";
import type { WaitingCalls } from "./waiting-calls.js";
import { ordinalWithin } from "./wire.js";

type AgentRpc = "setStatus" | "listAgents" | "getInbox" | "markRead";

export function agentHandlers(
  conf: BoardConf,
  sessions: Sessions,
  waits: WaitingCalls,
): Pick<Handlers<typeof BoardService>, AgentRpc> {
  return {
    setStatus: {
      access: needs("write"),
      handle(request) {
        const command = statusCommand(conf, request);
        return syncedToWrite(sessions, request, async (session) => ({
          durable: (await decidedFor(conf, session, request.paneId, command)).durable,
        }));
      },
    },
    listAgents: {
      access: needs("look"),
      handle: (request, call) =>
        read(sessions, request, call, (session) => agentsPage(conf, session, request)),
    },
    getInbox: {
      access: needs("look"),
      waits: true,
      handle(request, call) {
        checkPaneId(conf, request.paneId);
        return synced(sessions, request, (session) => answerInbox(conf, waits, session, request, call));
      },
    },
    markRead: {
      access: needs("write"),
      handle({ paneId, ...request }) {
        checkPaneId(conf, paneId);
        return synced(sessions, request, async (session) => {
          if (session.problem && request.ordinal > session.durableOrdinal)
            throw storeUnavailable(session.problem);
          const ordinal = ordinalWithin(request.ordinal, session.board.head, "ordinal");
          // A session that has expired or been deleted still has a head, but nothing to mark.
          if (!session.exists && !session.problem) return { readOrdinal: 0n };
          const { agent } = await decidedFor(conf, session, paneId, {
            type: "read",
            paneId,
            ordinal,
            atMs: Date.now(),
          });
          return { readOrdinal: BigInt(agent?.readOrdinal ?? 0) };
        });
      },
    },
  };
}
