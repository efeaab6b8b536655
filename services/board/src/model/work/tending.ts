// What the passing of time does to claims and tasks. It is decided from the board alone, so any replica may do it.

import { isPerson } from "../agents/addressing.js";
import { isAtRest } from "../agents/needs.js";
import type { Effect } from "../board.js";
import type { Claim } from "./claims.js";
import { endClaim, freeTask, passReviewOn } from "./losses.js";
import { offerTasks } from "./offers.js";
import type { PlannedWork } from "./planned-work.js";

export interface TendCommand {
  readonly type: "tend";
  readonly atMs: number;
  /** Sightings from before this may have been missed. */
  readonly listeningSinceMs: number;
  /** How long a holder has to show itself after that. */
  readonly graceMs: number;
  seenMs(paneId: string): number;
}

/** A lease's stored end is moved on once it lags by this share of claim_ttl_ms. */
const LAG_SHARE = 1 / 4;

export function tend(work: PlannedWork, command: TendCommand): Effect[] {
  const leases = [...work.view.claims()].flatMap((claim) => tendLease(work, claim, command));
  return [...leases, ...offerTasks(work, command.atMs)];
}

function tendLease(work: PlannedWork, claim: Claim, command: TendCommand): Effect[] {
  const { atMs, listeningSinceMs, graceMs, seenMs } = command;
  const { key, paneId, unseenMs, taskId } = claim;
  // The loss of a task may just have changed or ended the claim.
  if (unseenMs === 0 || (taskId === undefined && work.view.claim(key) !== claim)) return [];
  const task = taskId === undefined ? undefined : work.view.tasks.get(key);
  const holder = work.agents.get(paneId);
  if (task && isPerson(paneId, holder)) return [];
  const expiresMs = work.view.endMs(claim, atMs, seenMs(paneId));
  if (atMs < expiresMs) {
    if (expiresMs - claim.expiresMs < work.limits.claim_ttl_ms * LAG_SHARE) return [];
    return [
      task
        ? work.extend(task, { ...work.view.statusOf(task), expiresMs })
        : work.grant({ ...claim, expiresMs }),
    ];
  }
  if (atMs - listeningSinceMs < Math.min(unseenMs, graceMs)) return [];
  const span = `${Math.ceil(unseenMs / 1000)} s`;
  if (task) {
    // With no pulse it may be dead, so it is offered nothing until it asks again.
    const retired =
      holder?.worker && !holder.run?.pulsed ? work.agents.save({ ...holder, worker: undefined }, atMs) : [];
    const lose = work.view.stateOf(task) === "review" ? passReviewOn : freeTask;
    return [...(retired ?? []), ...lose(work, task, `was not seen for ${span}`, atMs)];
  }
  // The claim is free already. An agent that is at its prompt is not woken to hear so, and keeps it if nobody takes it.
  if (holder && (holder.run?.lost || isAtRest(holder))) return [];
  return endClaim(work, claim, `you were not seen for ${span}`, atMs);
}
