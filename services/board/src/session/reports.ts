import { hash } from "node:crypto";
import type { ReportRequest } from "@postroom/contracts/board";
import { invalidField } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { REPORTED_EVENTS, type Report } from "../model/agents/report.js";
import { checkFields, checkFitsRecord } from "./commands.js";

const ANCESTORS_MAX = 64;
const DIGEST_CHARS = 16;
const STEM_CHARS_MAX = 24;

/** Bad input throws a Refusal. */
export function reportIn(conf: BoardConf, request: ReportRequest): Report {
  const { paneId, persona, program, host, process, project, folder, note } = request;
  const event = REPORTED_EVENTS.find((name) => name === request.event);
  if (!event)
    throw invalidField(
      "event",
      `is ${quote(request.event)} but must be one of ${REPORTED_EVENTS.join(", ")}`,
    );
  if (paneId + request.conversation + process === "")
    throw invalidField("conversation", "must be given, or else process or pane_id");
  checkFields(conf, { pane_id: paneId, persona, program, host, process, project, note });
  checkFitsRecord(conf, "report", [paneId, persona, program, host, process, project, note]);
  return {
    event,
    paneId,
    persona,
    program,
    host,
    process,
    project,
    note,
    stem: stemOf(paneId || persona || (folder.split(/[\\/]/).findLast(Boolean) ?? "")),
    asked: digestOf(paneId ? `pane ${paneId}` : persona && `persona ${persona}`),
    seat: digestOf(JSON.stringify([host, folder])),
    conversation: digestOf(request.conversation),
    ageMs: request.ageMs,
    subagent: digestOf(request.subagent),
    mayBeStale: request.mayBeStale,
    ancestors: request.ancestors.slice(0, ANCESTORS_MAX),
    noSubagents: request.noSubagents,
  };
}

/** Empty for an empty text. */
export function digestOf(text: string): string {
  return text && hash("sha256", text, "base64url").slice(0, DIGEST_CHARS);
}

function stemOf(name: string): string {
  const start = name.slice(0, 16 * STEM_CHARS_MAX).toLowerCase();
  const words = start.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["agent"];
  return [...words.join("-")].slice(0, STEM_CHARS_MAX).join("").replace(/-$/, "");
}
