import type { Effect } from "../board.js";
import { type Claim, nameOf, type Subject, sameName } from "./claims.js";
import { hasRunOut } from "./lease.js";
import { covers, normalPath } from "./paths.js";
import type { PlannedWork, WorkDecision } from "./planned-work.js";

export interface ReleaseCommand extends Subject {
  readonly type: "release";
  readonly paneId: string;
  readonly atMs: number;
}

export function decideRelease(work: PlannedWork, command: ReleaseCommand): WorkDecision {
  const { project, name, files, paneId, atMs } = command;
  const { view } = work;
  const own = ownClaims(work, command, paneId, atMs);
  const named = own.filter((claim) => name !== "" && (sameName(claim, command) || nameOf(claim) === name));
  const paths = name === "" || named.length > 0 ? files : [...files, normalPath(project, name)];
  const effects = [
    ...named.flatMap((claim) => releaseWhole(work, claim, atMs)),
    ...releaseFiles(work, { project, name, files: paths }, paneId, atMs),
  ];
  if (effects.length === 0) return refusedRelease(work, command);
  const claim = own.find((before) => view.claim(before.key) !== before && view.isLive(before, atMs));
  return { verdict: "accepted", effects, claim };
}

/** Takes the subject's files, with what is under them, out of a pane's claims. */
export function releaseFiles(work: PlannedWork, subject: Subject, paneId: string, atMs: number): Effect[] {
  const isFreed = (path: string): boolean => subject.files.some((folder) => covers(folder, path));
  return ownClaims(work, subject, paneId, atMs).flatMap((claim) => {
    const [freed, kept] = [claim.files.filter(isFreed), claim.files.filter((file) => !isFreed(file))];
    const isNamed = claim.files.length === 0 && subject.files.includes(normalPath(claim.project, claim.name));
    if (freed.length === 0 && !isNamed) return [];
    if (kept.length === 0) return releaseWhole(work, claim, atMs);
    return [
      work.grant({ ...claim, files: kept }),
      work.claimEvent({ ...claim, name: "", files: freed }, "released", atMs),
    ];
  });
}

function ownClaims({ view }: PlannedWork, { project }: Subject, paneId: string, atMs: number): Claim[] {
  return [...view.claims(paneId)].filter(
    (claim) => claim.project === project && !claim.taskId && !hasRunOut(claim, atMs),
  );
}

function releaseWhole(work: PlannedWork, claim: Claim, atMs: number): Effect[] {
  return [work.drop(claim), work.claimEvent(claim, "released", atMs)];
}

/** For a release that frees nothing. The caller must not take that to mean that nobody holds it. */
function refusedRelease({ view }: PlannedWork, command: ReleaseCommand): WorkDecision {
  const { project, name, paneId, atMs } = command;
  const overlap = view.obstacleTo(command, paneId, atMs);
  if (overlap) return { verdict: "held", effects: [], overlap };
  const listed = [...view.claims(paneId)].filter(
    (claim) => claim.project === project && name !== "" && nameOf(claim) === name,
  );
  const own = [...listed, ...[...view.overlaps(command)].map(({ claim }) => claim)].find((claim) =>
    view.isLive(claim, atMs),
  );
  if (!own) return { verdict: "accepted", effects: [] };
  const field = name ? "name" : "files";
  const problem = own.taskId
    ? `asks for what is held for task ${own.taskId}, and is freed when that is finished or given back`
    : `asks for what is part of the pane's claim on ${nameOf(own)}, so release that`;
  const metadata: Record<string, string> = own.taskId ? { task: own.taskId } : { claim: nameOf(own) };
  return { verdict: "bad-request", effects: [], fault: { field, detail: `${field} ${problem}`, metadata } };
}
