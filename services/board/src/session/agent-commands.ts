import type * as wire from "@postroom/contracts/board";
import { invalidField } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { STATES } from "../model/agents/state.js";
import type { Command } from "../model/plan.js";
import { checkFields, checkFitsRecord } from "./commands.js";

// Turns requests about agents into commands. Bad input throws a Refusal.

export function checkPaneId(conf: BoardConf, paneId: string): void {
  if (paneId === "") throw invalidField("pane_id", "must not be empty");
  checkFields(conf, { pane_id: paneId });
}

export function statusCommand(conf: BoardConf, request: wire.SetStatusRequest): Command {
  const { paneId, persona, note } = request;
  const state = STATES.find((state) => state === request.state.toLowerCase());
  checkPaneId(conf, paneId);
  checkFields(conf, { persona, note });
  if (!state)
    throw invalidField("state", `is ${quote(request.state)} but must be one of ${STATES.join(", ")}`);
  checkFitsRecord(conf, "status", [paneId, persona, note]);
  const blockedOn = state === "blocked" ? Number(request.questionOrdinal) : 0;
  if (!Number.isSafeInteger(blockedOn))
    throw invalidField("question_ordinal", "is too large to be an ordinal");
  return { type: "status", paneId, persona, state, note, blockedOn, atMs: Date.now() };
}
