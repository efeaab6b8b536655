import { hash } from "node:crypto";
import { withStatus } from "../agents/agent.js";
import type { Effect } from "../board.js";
import { type Claim, nameOf, type Subject, sameName } from "./claims.js";
import { displace, endClaim, hasRunOut } from "./losses.js";
import { covers, normalPath, outermost } from "./paths.js";
import type { PlannedWork, WorkDecision } from "./planned-work.js";

interface OnSubject extends Subject {
  readonly paneId: string;
  readonly atMs: number;
}

/** With a `ttlMs` of 0 it lasts while its holder is seen. */
export type ClaimCommand = OnSubject & { readonly type: "claim"; readonly ttlMs: number };
export type ReleaseCommand = OnSubject & { readonly type: "release" };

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

export function decideRelease(work: PlannedWork, command: ReleaseCommand): WorkDecision {
  const { project, name, paneId, atMs } = command;
  const { view } = work;
  const own = [...view.claims(paneId)].filter(
    (claim) => claim.project === project && !hasRunOut(claim, atMs),
  );
  const named = own.filter((claim) => name !== "" && (sameName(claim, command) || nameOf(claim) === name));
  const paths =
    name === "" || named.length > 0 ? command.files : [...command.files, normalPath(project, name)];
  const isFreed = (path: string): boolean => paths.some((folder) => covers(folder, path));
  const isWhole = (claim: Claim): boolean =>
    named.includes(claim) ||
    (claim.files.length > 0
      ? claim.files.every(isFreed)
      : command.files.includes(normalPath(project, claim.name)));
  const touched = own.filter((claim) => !claim.taskId && (isWhole(claim) || claim.files.some(isFreed)));
  if (touched.length === 0) return refusedRelease(work, command, named[0]);

  const effects = touched.flatMap((claim) => {
    if (isWhole(claim)) return [work.drop(claim), work.claimEvent(claim, "released", atMs)];
    const freed = { ...claim, name: "", files: claim.files.filter(isFreed) };
    const kept = { ...claim, files: claim.files.filter((file) => !isFreed(file)) };
    return [work.grant(kept), work.claimEvent(freed, "released", atMs)];
  });
  return { verdict: "accepted", effects, claim: touched.find((claim) => view.isLive(claim, atMs)) };
}

/** For a release that frees nothing. The caller must not take that to mean that nobody holds it. */
function refusedRelease(
  { view }: PlannedWork,
  command: ReleaseCommand,
  named: Claim | undefined,
): WorkDecision {
  const overlap = view.obstacleTo(command, command.paneId, command.atMs);
  if (overlap) return { verdict: "held", effects: [], overlap };
  const own =
    named ?? [...view.overlaps(command)].find(({ claim }) => view.isLive(claim, command.atMs))?.claim;
  if (!own) return { verdict: "accepted", effects: [] };
  const problem = own.taskId
    ? `is held for task ${own.taskId}, and is freed when that is finished or given back`
    : `is part of the pane's claim on ${nameOf(own)}, so release that`;
  return { verdict: "bad-request", effects: [], fault: { field: command.name ? "name" : "files", problem } };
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
