// How long a claim or a task stays with its holder.

import { type Agent, isRunning } from "../agents/agent.js";
import type { Agents } from "../agents/agents.js";
import type { Questions } from "../agents/questions.js";

export interface Lease {
  readonly paneId: string;
  /** It lasts at least until then. Sightings are not stored, so this is moved on from time to time. */
  readonly expiresMs: number;
  /** It also lasts until its holder has been unseen for this long. With 0, it ends at `expiresMs`. */
  readonly unseenMs: number;
  /** The holder has promised to be seen that often whatever it is doing, so waiting does not count. */
  readonly strict?: boolean;
}

/** What is known of the holders. */
export interface Holders {
  readonly agents: Pick<Agents, "get">;
  readonly questions: Questions;
}

/** When the lease will end if nothing more is seen of its holder, who was last seen at `seenMs` or later. */
export function leaseEndMs(
  lease: Lease,
  { agents, questions }: Holders,
  seenMs: number,
  nowMs: number,
): number {
  const { paneId, expiresMs, unseenMs, strict } = lease;
  const holder = agents.get(paneId);
  if (holder?.run?.lost) return 0;
  if (unseenMs === 0) return expiresMs;
  const isHeldUp = questions.isAsking(paneId) || (holder !== undefined && isEngaged(holder));
  const heldUpMs = strict ? 0 : isHeldUp ? nowMs : questions.lastAnsweredMs(paneId);
  return Math.max(expiresMs, Math.max(seenMs, holder?.lastSeenMs ?? 0, heldUpMs) + unseenMs);
}

/** It was for a time of the holder's choosing, and that is over. */
export function hasRunOut({ unseenMs, expiresMs }: Lease, nowMs: number): boolean {
  return unseenMs === 0 && nowMs >= expiresMs;
}

/** It waits for a person, or is known to be alive in the middle of its turn, as during a long build. */
function isEngaged(agent: Agent): boolean {
  const { state, blockedOn, run } = agent;
  if (state === "blocked" && blockedOn === 0) return true;
  if (!run || !isRunning(agent)) return false;
  return run.prompts.length > 0 || (run.pulsed && run.hooked && (!run.resting || run.subagents.length > 0));
}
