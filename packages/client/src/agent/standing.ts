import type { Agent } from "../board/types.js";
import type { Listed } from "./lists.js";

export const STATES = ["working", "blocked", "idle", "done", "left"] as const;
/** Those that need attention come first. */
export const STANDINGS = ["blocked", "silent", "working", "idle", "done", "left"];

/** An agent's state, or "silent" if it claims to be working and has not been seen. */
export function standingOf({ silent, state }: Agent): string {
  return silent ? "silent" : state;
}

/** How long the agent has had its standing. */
export function standingMs(agent: Listed<Agent>): number {
  return agent.nowMs - (agent.silent ? agent.lastSeenMs : agent.stateSinceMs);
}

/** Orders agents by standing. The longest blocked or silent come first, and of the others the last seen. */
export function byNeed(a: Agent, b: Agent): number {
  const apart = STANDINGS.indexOf(standingOf(a)) - STANDINGS.indexOf(standingOf(b));
  if (apart !== 0) return apart;
  if (a.state === "blocked") return a.stateSinceMs - b.stateSinceMs;
  return a.silent ? a.lastSeenMs - b.lastSeenMs : b.lastSeenMs - a.lastSeenMs;
}
