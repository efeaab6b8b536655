// The calls that an agent's hook, MCP server and waiter make for it.

import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pageSize } from "@postroom/server/paging";
import type { Handlers } from "@postroom/server/rpc/handlers";
import { invalidField } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import { type Agent, hasLeftForGood, isRunning } from "../model/agents/agent.js";
import type { Report } from "../model/agents/report.js";
import { givesAPane, seatOf } from "../model/agents/seating.js";
import { type Caller, wakeDueMs } from "../model/agents/wakes.js";
import type { Post } from "../model/post.js";
import { Quota } from "../model/quota.js";
import { checkPaneId } from "../session/agent-commands.js";
import { PULSES_PER_DEATH } from "../session/death-watch.js";
import { digestOf, reportIn } from "../session/reports.js";
import type { Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { unreadOf, wireAgent } from "./agent-pages.js";
import { decided } from "./decisions.js";
import { holdingsOf } from "./holdings.js";
import { matchingPosts } from "./pages.js";
import { checkAgentsKnown, needs, synced, syncedToWrite } from "./session-calls.js";
import { agentOf, type WaitingCalls } from "./waiting-calls.js";
import { wirePost } from "./wire.js";

export function runHandlers(
  conf: BoardConf,
  sessions: Sessions,
  waits: WaitingCalls,
): Pick<Handlers<typeof wire.BoardService>, "report" | "awaitWake"> {
  return {
    report: {
      access: needs("write"),
      handle(request, { signal }) {
        const report = reportIn(conf, request);
        const use = givesAPane(report) ? syncedToWrite : synced;
        return use(sessions, request, (session) => takeReport(conf, session, report, request, signal));
      },
    },
    awaitWake: {
      access: needs("write"),
      waits: true,
      handle(request, { signal }) {
        checkPaneId(conf, request.paneId);
        if (!Number.isSafeInteger(Number(request.waiter)))
          throw invalidField("waiter", "is too large to be a time");
        return synced(sessions, request, (session) => awaitWake(conf, waits, session, request, signal));
      },
    },
  };
}

async function takeReport(
  conf: BoardConf,
  session: Session,
  report: Report,
  request: wire.ReportRequest,
  signal: AbortSignal,
): Promise<Init<typeof wire.ReportResponseSchema>> {
  checkAgentsKnown(session);
  const pulseMs = Math.ceil(conf.dead_after_ms / PULSES_PER_DEATH);
  const seat = seatOf(session.board.agents, report, Date.now());
  if (!seat) return { pulseMs };
  const wasThere = isRunning(session.board.agents.get(seat.paneId));
  const holdMs = report.subagent ? 0 : Math.min(request.holdMs, conf.dead_after_ms);
  const limit = pageSize(request.limit, conf);
  const seen = holdMs > 0 ? await unreadPosts(conf, session, seat, 0, limit, signal) : [];
  const wanted = holdMs > 0 ? { holdMs, callers: seen.map(callerOf) } : undefined;
  const { agent, granted } = await decided(conf, session, {
    type: "report",
    report,
    wanted,
    atMs: Date.now(),
  });
  if (!agent) return { pulseMs };

  if (report.event === "pulse") session.feelPulse(agent.paneId);
  else if (isRunning(agent)) session.see(agent.paneId);
  // Joining may have changed its inbox, and so may another hook.
  const posts = granted ? await unreadPosts(conf, session, agent, 0, limit, signal) : [];
  return {
    agent: wireAgent(conf, session, agent),
    posts: posts.map((post) => wirePost(post)),
    ...holdingsOf(conf, session.board, agent.paneId, request.edits),
    arrived: !wasThere && isRunning(agent),
    pulseMs,
  };
}

async function awaitWake(
  conf: BoardConf,
  waits: WaitingCalls,
  session: Session,
  request: wire.AwaitWakeRequest,
  signal: AbortSignal,
): Promise<Init<typeof wire.AwaitWakeResponseSchema>> {
  checkAgentsKnown(session);
  const { paneId } = request;
  const waiter = Number(request.waiter);
  const agent = (): Agent => agentOf(session.board, paneId);
  const isOver = (): boolean =>
    (agent().run?.waiter ?? Number.POSITIVE_INFINITY) > waiter || hasLeftForGood(agent());
  const leftMs = (): number => (isOver() ? 0 : dueMs(conf, session, agent()) - Date.now());
  const weigh = async (posts: readonly Post[]): Promise<boolean> => {
    const command = { type: "wake", paneId, waiter, callers: posts.map(callerOf), atMs: Date.now() } as const;
    return (await decided(conf, session, command)).granted === true;
  };

  session.feelPulse(paneId);
  if (!isOver() && agent().run?.waiter !== waiter) await weigh([]);
  const waitMs = Math.min(request.waitMs, conf.dead_after_ms / PULSES_PER_DEATH);
  await waits.wait(session, { paneId, waitMs, signal, leftMs });
  let wake = false;
  if (!isOver() && leftMs() <= 0) {
    const [after = 0] = nextToWeigh(session, agent());
    wake = await weigh(await unreadPosts(conf, session, agent(), after - 1, conf.page_size_default, signal));
  }
  return { wake, over: !wake && isOver(), unread: unreadOf(session, agent()) };
}

function dueMs(conf: BoardConf, session: Session, agent: Agent): number {
  const [ordinal = 0] = nextToWeigh(session, agent);
  return agent.run && isRunning(agent) ? wakeDueMs(agent.run, ordinal, conf) : Number.POSITIVE_INFINITY;
}

/** The first unread post that has not been weighed for a wake-up, or else the first unread one, if any. */
function nextToWeigh({ board }: Session, agent: Agent): number[] {
  const { inboxes } = board.posts.index;
  const fresh = inboxes.first(agent, Math.max(agent.readOrdinal, agent.run?.wokenThrough ?? 0), 1);
  return fresh.length > 0 ? fresh : inboxes.first(agent, agent.readOrdinal, 1);
}

async function unreadPosts(
  conf: BoardConf,
  session: Session,
  agent: Agent,
  after: number,
  limit: number,
  signal: AbortSignal,
): Promise<Post[]> {
  const ordinals = session.board.posts.index.inboxes.first(agent, Math.max(agent.readOrdinal, after), limit);
  const quota = new Quota(limit, conf.page_bytes_max / 2);
  return (await matchingPosts(session.posts.at(ordinals), () => true, quota, signal)).posts;
}

function callerOf({ ordinal, paneId, person }: Post): Caller {
  return { ordinal, person, sender: digestOf(`pane ${paneId}`) };
}
