import type { Effect } from "../board.js";
import { personaOf } from "../post.js";
import { withStatus } from "./agent.js";
import { type Claim, isLive } from "./claims.js";
import type { AgentDecision, PlannedAgents } from "./planned-agents.js";

export type ClaimCommand = { readonly name: string; readonly paneId: string; readonly atMs: number } & (
  | { readonly type: "claim"; readonly ttlMs: number }
  | { readonly type: "release" }
);

/** A new claim clears away this many expired ones, which is more than it adds. */
const CLEARED_PER_CLAIM = 4;

/** `head` is the session's newest ordinal. */
export function decideClaim(
  planned: PlannedAgents,
  command: ClaimCommand,
  claimsMax: number,
  head: number,
): AgentDecision {
  const { name, paneId, atMs } = command;
  const last = planned.claim(name);
  const held = last && isLive(last, planned.get(last.paneId), atMs) ? last : undefined;
  if (held && held.paneId !== paneId) return { verdict: "held", effects: [], claim: held };
  if (command.type === "release") {
    if (last?.paneId !== paneId || atMs >= last.expiresMs) return { verdict: "accepted", effects: [] };
    const effects = [planned.release(name), planned.event(last, { kind: "released", text: name }, atMs)];
    return { verdict: "accepted", effects, claim: held };
  }
  const isFull = !last && planned.claimCount >= claimsMax;
  const stale = last ? [] : staleNames(planned, atMs, isFull);
  if (isFull && stale.length === 0) return { verdict: "claims-full", effects: [] };

  const agent = planned.get(paneId);
  const effects: Effect[] = stale.map((other) => planned.release(other));
  if (agent?.state === "done" || agent?.state === "left") {
    const working = withStatus(agent, { ...agent, state: "working", note: "" }, atMs, head);
    effects.push(...(planned.save(working, atMs) ?? []));
  }
  const claim: Claim = {
    name,
    paneId,
    persona: agent?.persona ?? personaOf(paneId, ""),
    claimedMs: held?.claimedMs ?? atMs,
    expiresMs: atMs + command.ttlMs,
  };
  effects.push(planned.grant(claim));
  if (!held) effects.push(planned.event(claim, { kind: "claimed", text: name }, atMs));
  return { verdict: "accepted", effects, claim };
}

/** Claims that have expired. If room is needed, also those whose holders were lost. */
function staleNames(planned: PlannedAgents, nowMs: number, needsRoom: boolean): string[] {
  const names: string[] = [];
  for (const claim of planned.claims()) {
    if (isLive(claim, needsRoom ? planned.get(claim.paneId) : undefined, nowMs)) continue;
    if (names.push(claim.name) === CLEARED_PER_CLAIM) break;
  }
  return names;
}
