import { hash } from "node:crypto";
import { withStatus } from "../agents/agent.js";
import type { Effect } from "../board.js";
import { type Claim, type Subject, sameName } from "./claims.js";
import { hasRunOut } from "./lease.js";
import { displace, endClaim } from "./losses.js";
import { normalPath, outermost } from "./paths.js";
import type { PlannedWork, WorkDecision } from "./planned-work.js";

export interface ClaimCommand extends Subject {
  readonly type: "claim";
  readonly paneId: string;
  /** With 0 it lasts while its holder is seen. */
  readonly ttlMs: number;
  readonly atMs: number;
}

/** A new claim clears away this many that have run out, which is more than it adds. */
const CLEARED_PER_CLAIM = 4;
const KEY_CHARS = 22;

export function decideClaim(work: PlannedWork, command: ClaimCommand): WorkDecision {
  const { project, name, paneId, ttlMs, atMs } = command;
  const { view, agents, limits } = work;
  const own = [...view.overlaps(command)].find(
    ({ claim }) => claim.paneId === paneId && sameName(claim, command),
  );
  const key = own?.claim.key ?? keyOf(command);
  const last = view.claim(key);
  const held = last?.paneId === paneId && view.isLive(last, atMs) ? last : undefined;
  const subject = { project, name, files: outermost([...(held?.files ?? []), ...command.files]) };
  const overlap = view.obstacleTo(command, paneId, atMs);
  if (overlap) return { verdict: "held", effects: [], overlap };
  if (Buffer.byteLength(subject.files.join("")) > limits.files_bytes_max)
    return { verdict: "files-full", effects: [] };

  const effects = displace(work, subject, paneId, atMs);
  if (!view.claim(key)) {
    effects.push(...clearStale(work, atMs));
    if (work.claimCount >= limits.claims_max) return { verdict: "claims-full", effects };
  }
  const agent = agents.get(paneId);
  if (agent?.state === "done" || agent?.state === "left") {
    const working = withStatus(agent, { ...agent, state: "working", note: "" }, atMs, work.head);
    effects.push(...(agents.save(working, atMs) ?? []));
  }
  const lease = {
    ...work.leaseFor({ paneId }, atMs),
    ...(ttlMs > 0 && { expiresMs: atMs + ttlMs, unseenMs: 0 }),
  };
  const claim: Claim = { key, ...subject, ...lease, claimedMs: held?.claimedMs ?? atMs };
  effects.push(work.grant(claim));
  if (!held) effects.push(work.claimEvent(claim, "claimed", atMs));
  return { verdict: "accepted", effects, claim };
}

/** Claims that have run out. If room is needed, also those whose holders are away. */
function clearStale(work: PlannedWork, nowMs: number): Effect[] {
  const needsRoom = work.claimCount >= work.limits.claims_max;
  const stale: Claim[] = [];
  for (const claim of work.view.claims()) {
    const isStale = needsRoom ? !work.view.isLive(claim, nowMs) : hasRunOut(claim, nowMs);
    if (isStale && stale.push(claim) === CLEARED_PER_CLAIM) break;
  }
  return stale.flatMap((claim) => endClaim(work, claim, "its place was needed while you were away", nowMs));
}

/** A claim with no name is renewed by asking for the same files. */
function keyOf({ project, name, files, paneId }: ClaimCommand): string {
  const identity = name === "" ? [project, paneId, files] : [project, normalPath(project, name)];
  return hash("sha256", JSON.stringify(identity), "base64url").slice(0, KEY_CHARS);
}
