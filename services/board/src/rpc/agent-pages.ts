import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import type { BoardConf } from "../conf.js";
import { isSilent } from "../model/agents.js";
import { liveClaims } from "../model/claims.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Session } from "../session/session.js";
import { namedPage } from "./pages.js";
import { wireClaim } from "./wire.js";

export function agentsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListAgentsRequest,
): Init<typeof wire.ListAgentsResponseSchema> {
  const { agents, posts } = session.board;
  const nowMs = Date.now();
  const { items, nextPageToken } = namedPage(
    conf,
    `agents ${session.name}`,
    request,
    agents.list(),
    (agent) => [agent.paneId, agent.persona, agent.note],
  );
  return {
    agents: items.map((agent) => {
      const { paneId, persona, state, note, readOrdinal } = agent;
      const lastSeenMs = session.lastSeenMs(agent);
      return {
        paneId,
        persona,
        state,
        note,
        lastSeenMs: BigInt(lastSeenMs),
        silent: isSilent({ ...agent, lastSeenMs }, nowMs, conf.silent_after_ms),
        unread: BigInt(posts.index.inboxes.count(agent, readOrdinal)),
        readOrdinal: BigInt(readOrdinal),
        stateSinceMs: BigInt(agent.stateSinceMs),
      };
    }),
    nextPageToken,
    nowMs: BigInt(nowMs),
  };
}

export function claimsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListClaimsRequest,
): Init<typeof wire.ListClaimsResponseSchema> {
  if (!session.recordRead) throw storeUnavailable(session.problem);
  const nowMs = Date.now();
  const claims = liveClaims(session.board.claims, nowMs);
  const { items, nextPageToken } = namedPage(conf, `claims ${session.name}`, request, claims, (claim) => [
    claim.name,
    claim.paneId,
    claim.persona,
  ]);
  return { claims: items.map(wireClaim), nextPageToken, nowMs: BigInt(nowMs) };
}
