import type { BoardService } from "@postroom/contracts/board";
import type { Handlers } from "@postroom/server/rpc/handlers";
import { invalidField, limitReached } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import { postCommand, registerCommand, sessionName } from "../session/commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Sessions } from "../session/sessions.js";
import { adminHandlers } from "./admin-handlers.js";
import { agentHandlers } from "./agent-handlers.js";
import { attentionHandlers } from "./attention-handlers.js";
import { claimHandlers } from "./claim-handlers.js";
import { namedPage, postsPage } from "./pages.js";
import { runHandlers } from "./run-handlers.js";
import { needs, read, readFromRecord, synced, write, writeOne } from "./session-calls.js";
import { taskHandlers } from "./task-handlers.js";
import { threadPage, threadsPage } from "./thread-pages.js";
import { WaitingCalls } from "./waiting-calls.js";
import { Watch } from "./watch.js";
import { wireRoster, wireStats } from "./wire.js";

export function boardHandlers(conf: BoardConf, sessions: Sessions): Handlers<typeof BoardService> {
  const waits = new WaitingCalls(conf);
  return {
    post: {
      access: needs("write"),
      async handle(request) {
        if (!request.post) throw invalidField("post", "is missing");
        const { idempotencyKey, equalIsRetry } = request;
        const command = postCommand(conf, { ...request.post, cutBytes: 0, idempotencyKey, equalIsRetry });
        const { verdict, post, durable } = await write(sessions, request, command);
        return { accepted: verdict === "accepted", ordinal: BigInt(post?.ordinal ?? 0), durable };
      },
    },
    register: {
      access: needs("write"),
      async handle(request) {
        const { verdict, durable } = await write(sessions, request, registerCommand(conf, request));
        if (verdict === "roster-full")
          throw limitReached("roster_max", conf.roster_max, "the roster is full");
        return { durable };
      },
    },
    retainRoster: {
      access: needs("write"),
      handle: (request) =>
        synced(sessions, request, async (session) => {
          if (session.nothingKnown) throw storeUnavailable(session.problem);
          const { changes, durable } = await writeOne(session, {
            type: "retain",
            livePaneIds: new Set(request.livePaneIds),
          });
          return { removed: changes.filter(({ effect }) => effect.type === "removal").length, durable };
        }),
    },
    getRoster: {
      access: needs("look"),
      handle: (request, call) =>
        read(sessions, request, call, ({ board }) => ({ roster: wireRoster(board.roster) })),
    },
    getStats: {
      access: needs("look"),
      handle: (request, { grant }) =>
        synced(sessions, request, (session) => ({ stats: wireStats(session), level: grant.level })),
    },
    listThreads: {
      access: needs("look"),
      handle: (request, call) =>
        read(sessions, request, call, (session) => threadsPage(conf, session, request, call.signal)),
    },
    getThread: {
      access: needs("look"),
      handle: (request, call) =>
        read(sessions, request, call, (session) => threadPage(conf, session, request)),
    },
    listPosts: {
      access: needs("look"),
      handle: (request, call) =>
        readFromRecord(sessions, request, call, (session) => postsPage(conf, session, request, call.signal)),
    },
    watch: {
      access: needs("look"),
      handle: (request, call) =>
        sessions.use(sessionName(request.session), (session) => new Watch(conf, session, call).run(request)),
    },
    ...agentHandlers(conf, sessions, waits),
    ...claimHandlers(conf, sessions),
    ...taskHandlers(conf, sessions, waits),
    ...runHandlers(conf, sessions, waits),
    ...attentionHandlers(conf, sessions),
    ...adminHandlers(conf, sessions),
    listSessions: {
      access: { level: "look", scope: "handler" },
      async handle(request, call) {
        const names = (await sessions.names()).filter((name) => call.grant.covers(name));
        const { items, nextPageToken } = namedPage(conf, "sessions", request, names, (name) => [name]);
        return call.page(() => ({ sessions: items, nextPageToken }));
      },
    },
  };
}
