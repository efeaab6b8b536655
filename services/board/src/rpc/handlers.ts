import type { DescMessage } from "@bufbuild/protobuf";
import type { BoardService, Landmark } from "@postroom/contracts/board";
import type { Level } from "@postroom/server/access/grant";
import type { Frame } from "@postroom/server/rpc/frame";
import type { Access, Call, Handlers, Reply } from "@postroom/server/rpc/handlers";
import { invalidField, limitReached } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import type { Command } from "../model/plan.js";
import { DEFAULT_SESSION, postCommand, registerCommand, sessionName } from "../session/commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Receipt, Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { checkLandmark } from "./landmarks.js";
import { postsPage, sessionsPage } from "./pages.js";
import { threadPage, threadsPage } from "./thread-pages.js";
import { Watch } from "./watch.js";
import { wireRoster, wireStats } from "./wire.js";

interface Addressed {
  readonly session: string;
  readonly landmark?: Landmark;
}

function needs(level: Level): Access<Addressed> {
  return { level, scope: ({ session }) => session || DEFAULT_SESSION };
}

function unavailable(): never {
  throw invalidField("request", "is for an RPC that this build does not serve");
}

export function boardHandlers(conf: BoardConf, sessions: Sessions): Handlers<typeof BoardService> {
  /** Runs `work` on a session that has every write acknowledged so far, by any replica. */
  const synced = <T>(request: Addressed, work: (session: Session) => T | Promise<T>): Promise<T> =>
    sessions.use(sessionName(request.session), async (session) => {
      await session.sync();
      return work(session);
    });

  /** A session whose record could not be read is never shown as if it were empty. */
  const read = <Out extends DescMessage>(
    request: Addressed,
    call: Call<Out>,
    build: (session: Session) => Reply<NoInfer<Out>> | Promise<Reply<NoInfer<Out>>>,
  ): Promise<Frame> =>
    synced(request, (session) => {
      if (session.nothingKnown) throw storeUnavailable(session.problem);
      return call.page(async () => {
        if (request.landmark) await checkLandmark(session, request.landmark);
        return build(session);
      });
    });

  const writeOne = async (session: Session, command: Command): Promise<Receipt> =>
    (await session.write([command]))[0] as Receipt;

  const write = (request: Addressed, command: Command): Promise<Receipt> =>
    sessions.useToWrite(sessionName(request.session), (session) => writeOne(session, command));

  return {
    post: {
      access: needs("write"),
      async handle(request) {
        if (!request.post) throw invalidField("post", "is missing");
        const command = postCommand(conf, { ...request.post, idempotencyKey: request.idempotencyKey });
        const { verdict, post, durable } = await write(request, command);
        return { accepted: verdict === "accepted", ordinal: BigInt(post?.ordinal ?? 0), durable };
      },
    },
    register: {
      access: needs("write"),
      async handle(request) {
        const { verdict, durable } = await write(request, registerCommand(conf, request));
        if (verdict === "roster-full")
          throw limitReached("roster_max", conf.roster_max, "the roster is full");
        return { durable };
      },
    },
    retainRoster: {
      access: needs("write"),
      handle: (request) =>
        synced(request, async (session) => {
          if (session.nothingKnown) throw storeUnavailable(session.problem);
          const { changes, durable } = await writeOne(session, {
            type: "retain",
            livePaneIds: new Set(request.livePaneIds),
          });
          return { removed: changes.length, durable };
        }),
    },
    getRoster: {
      access: needs("read"),
      handle: (request, call) => read(request, call, ({ board }) => ({ roster: wireRoster(board.roster) })),
    },
    getStats: {
      access: needs("read"),
      handle: (request) => synced(request, (session) => ({ stats: wireStats(session) })),
    },
    listThreads: {
      access: needs("read"),
      handle: (request, call) =>
        read(request, call, (session) => threadsPage(conf, session, request, call.signal)),
    },
    getThread: {
      access: needs("read"),
      handle: (request, call) => read(request, call, (session) => threadPage(conf, session, request)),
    },
    listPosts: {
      access: needs("read"),
      handle: (request, call) =>
        read(request, call, (session) => {
          if (!session.recordRead) throw storeUnavailable(session.problem);
          return postsPage(conf, session, request, call.signal);
        }),
    },
    watch: {
      access: needs("read"),
      handle: (request, call) =>
        sessions.use(sessionName(request.session), (session) => new Watch(conf, session, call).run(request)),
    },
    setStatus: { access: needs("write"), handle: unavailable },
    listAgents: { access: needs("read"), handle: unavailable },
    getInbox: { access: needs("read"), handle: unavailable },
    markRead: { access: needs("write"), handle: unavailable },
    claim: { access: needs("write"), handle: unavailable },
    release: { access: needs("write"), handle: unavailable },
    listClaims: { access: needs("read"), handle: unavailable },
    deleteSession: { access: needs("admin"), handle: unavailable },
    exportSession: { access: needs("admin"), handle: unavailable },
    importSession: { access: needs("admin"), handle: unavailable },
    listSessions: {
      access: { level: "read", scope: "handler" },
      async handle(request, call) {
        const names = (await sessions.names()).filter((name) => call.grant.covers(name));
        return call.page(() => sessionsPage(conf, names, request));
      },
    },
  };
}
