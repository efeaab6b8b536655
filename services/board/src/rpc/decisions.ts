// Hands a command to a session's writer, and turns a verdict against it into a refusal.

import { limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { type Command, mustBeStored } from "../model/plan.js";
import { personaOf } from "../model/post.js";
import { type Claim, nameOf, type Overlap } from "../model/work/claims.js";
import { type Hindrance, WorkView } from "../model/work/work-view.js";
import type { Receipt, Session } from "../session/session.js";
import { noRoomForTasks } from "../session/task-commands.js";
import { writeOne } from "./session-calls.js";

/** A refusal is a trailer of the call, which must stay small. */
const IDS_SHOWN = 8;

/**
 * Throws a refusal unless the command is accepted. The session must have been synced, since a decision that writes
 * nothing is not checked by compare-and-set.
 */
export async function decided(conf: BoardConf, session: Session, command: Command): Promise<Receipt> {
  const receipt = await writeOne(session, command);
  const { verdict, stored, overlap, hindrance, fault } = receipt;
  if (verdict === "agents-full")
    throw limitReached("agents_max", conf.agents_max, "there is no room for another agent");
  if (verdict === "claims-full")
    throw limitReached("claims_max", conf.claims_max, "there is no room for another claim");
  if (mustBeStored(command) && !stored) throw notStored(receipt, session.problem);
  if (verdict === "files-full")
    throw limitReached("files_bytes_max", conf.files_bytes_max, "the claim has no room for more files");
  if (verdict === "tasks-full" || verdict === "record-full") throw noRoomForTasks(conf, verdict);
  if (overlap) throw claimHeld(session, overlap);
  if (hindrance) throw taskNotReady(hindrance.id, hindrance);
  if (fault) throw new Refusal("INVALID_FIELD", fault.detail, { field: fault.field, ...fault.metadata });
  return receipt;
}

/** As `decided`, for a pane's own call, which counts as its being seen. */
export function decidedFor(
  conf: BoardConf,
  session: Session,
  paneId: string,
  command: Command,
): Promise<Receipt> {
  session.see(paneId);
  return decided(conf, session, command);
}

function claimHeld({ board }: Session, { claim, file }: Overlap): Refusal {
  const { paneId, persona, taskId, unseenMs } = claim;
  const expiresMs = Math.max(claim.expiresMs, new WorkView(board).endMs(claim, Date.now()));
  const until = unseenMs === 0 ? ` until ${new Date(expiresMs).toISOString()}` : "";
  const subject =
    file && file !== nameOf(claim)
      ? `${quote(file)} overlaps ${quote(nameOf(claim))}, which`
      : quote(nameOf(claim));
  const detail = `${subject} is held by ${holderOf(claim)}${forTask(claim)}${until}`;
  const extras = {
    ...(file && { file }),
    ...(unseenMs > 0 && { lasting: "true" }),
    ...(taskId && { task: taskId }),
  };
  return new Refusal("CLAIM_HELD", detail, {
    name: nameOf(claim),
    holder: paneId,
    persona,
    expires_ms: expiresMs,
    ...extras,
  });
}

function taskNotReady(id: string, { cause, waitsFor = [], overlap }: Hindrance): Refusal {
  const ids = waitsFor.slice(0, IDS_SHOWN);
  const more = waitsFor.length > ids.length ? ` and ${waitsFor.length - ids.length} more` : "";
  const problems = {
    unknown: "is not in the project",
    waiting: `waits for ${ids.map((other) => quote(other)).join(", ")}${more}`,
    held: `is held by ${overlap && holderOf(overlap.claim)}`,
    files: `needs ${quote(overlap?.file ?? "")}, which is held by ${overlap && holderOf(overlap.claim) + forTask(overlap.claim)}`,
    "not-held": "is held by nobody, so take it first",
    done: "is done",
    failed: "has failed; set it ready to try it again",
    cancelled: "is cancelled; set it ready to bring it back",
    changed: "has changed since it was read",
  };
  return new Refusal("TASK_NOT_READY", `task ${quote(id)} ${problems[cause]}`, {
    id,
    cause,
    ...(ids.length > 0 && { waits_for: ids.join(", ") }),
    ...(overlap && { holder: overlap.claim.paneId, persona: overlap.claim.persona }),
    ...(overlap?.file && { file: overlap.file }),
  });
}

function holderOf({ paneId, persona }: Claim): string {
  const isNamed = persona !== paneId && persona !== personaOf(paneId, "");
  return isNamed ? `${quote(persona)} (pane ${quote(paneId)})` : quote(paneId);
}

function forTask({ taskId }: Claim): string {
  return taskId ? ` for task ${quote(taskId)}` : "";
}

function notStored({ changes }: Receipt, problem = "the store failed"): Refusal {
  return changes.length > 0
    ? new Refusal("OUTCOME_UNKNOWN", `the store did not confirm the write, so call again: ${problem}`)
    : new Refusal("STORE_UNAVAILABLE", `the record cannot be written: ${problem}`);
}
