import { compareText } from "@postroom/shared/text";
import type { Agent } from "./agent.js";
import type { Agents } from "./agents.js";

/** An exclusive lease on a name. */
export interface Claim {
  readonly name: string;
  readonly paneId: string;
  readonly persona: string;
  readonly claimedMs: number;
  readonly expiresMs: number;
}

/**
 * The claims that have not been released, by name. One that has expired, or whose holder was lost, stays until a
 * later claim takes its name or clears it away. So a holder that comes back has those that nobody took.
 */
export type Claims = Map<string, Claim>;

export function isLive({ expiresMs }: Claim, holder: Agent | undefined, nowMs: number): boolean {
  return nowMs < expiresMs && !holder?.run?.lost;
}

/** By name: all, or those of one pane. */
export function liveClaims(
  { claims, agents }: { readonly claims: Claims; readonly agents: Agents },
  nowMs: number,
  paneId?: string,
): Claim[] {
  return [...claims.values()]
    .filter((claim) => (paneId ?? claim.paneId) === claim.paneId)
    .filter((claim) => isLive(claim, agents.get(claim.paneId), nowMs))
    .sort((a, b) => compareText(a.name, b.name));
}
