// The refusals that tell a reader that its room was trimmed or destroyed under it.

import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

/** For a read of history that a trim has overtaken, and which would otherwise skip messages unnoticed. */
export function trimmedAhead(room: string, throughSeq: number): Refusal {
  const detail = `the room ${quote(room)} was trimmed through seq ${throughSeq} while it was read; go on after that seq`;
  return new Refusal("HISTORY_CHANGED", detail, { room, trimmed_through_seq: throughSeq });
}

/** Whether a call was refused because the room that its seqs belong to was destroyed. */
export function saysDestroyed(error: unknown): error is Refusal {
  return isRefusal(error, "HISTORY_CHANGED") && error.metadata.destroyed === "true";
}

/** Ends a loop over one room, whether or not another has its name by now. */
export function roomGone(room: string): Refusal {
  return new Refusal("ROOM_NOT_FOUND", `the room ${quote(room)} was destroyed`, { room });
}
