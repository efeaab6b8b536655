import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import type { BoardConf } from "../conf.js";
import { type Agent, isSilent, shownStatus } from "../model/agents/agent.js";
import { hasDied } from "../model/agents/events.js";
import type { Session } from "../session/session.js";
import { namedPage } from "./pages.js";

export function agentsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListAgentsRequest,
): Init<typeof wire.ListAgentsResponseSchema> {
  const nowMs = Date.now();
  const asked = questionsByPane(session);
  const all = session.board.agents.list();
  const { items, nextPageToken } = namedPage(conf, `agents ${session.name}`, request, all, (agent) => [
    agent.paneId,
    agent.persona,
    shownStatus(agent).note,
    ...(agent.run ? [agent.run.program, agent.run.project, agent.run.host, agent.run.process] : []),
    String(asked.get(agent.paneId) ?? ""),
  ]);
  const agents = items.map((agent) => wireAgent(conf, session, agent, asked));
  return { agents, nextPageToken, nowMs: BigInt(nowMs) };
}

export function wireAgent(
  conf: BoardConf,
  session: Session,
  known: Agent,
  asked = questionsByPane(session),
): Init<typeof wire.AgentSchema> {
  const agent = { ...known, lastSeenMs: session.lastSeenMs(known) };
  const { paneId, persona, person, run } = agent;
  const { state, note, stateSinceMs } = shownStatus(agent);
  return {
    paneId,
    persona,
    state,
    note,
    lastSeenMs: BigInt(agent.lastSeenMs),
    silent: isSilent(agent, Date.now(), conf.silent_after_ms),
    unread: unreadOf(session, agent),
    readOrdinal: BigInt(agent.readOrdinal),
    stateSinceMs: BigInt(stateSinceMs),
    questionOrdinals: asked.get(paneId),
    person,
    died: hasDied(agent),
    program: run?.program,
    project: run?.project,
    host: run?.host,
    process: run?.process,
  };
}

export function unreadOf({ board }: Session, agent: Agent): bigint {
  return BigInt(board.posts.index.inboxes.count(agent, agent.readOrdinal));
}

function questionsByPane({ board }: Session): Map<string, bigint[]> {
  const asked = new Map<string, bigint[]>();
  for (const { paneId, ordinal } of board.questions.open()) {
    const ordinals = asked.get(paneId) ?? [];
    ordinals.push(BigInt(ordinal));
    asked.set(paneId, ordinals);
  }
  return asked;
}
