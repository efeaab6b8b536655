// Turns requests about claims into commands. Bad input throws a Refusal.

import type * as wire from "@postroom/contracts/board";
import { invalidField, limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import type { Command } from "../model/plan.js";
import type { Subject } from "../model/work/claims.js";
import { isInProject, normalPath, outermost } from "../model/work/paths.js";
import { checkPaneId } from "./agent-commands.js";
import { checkFields, checkFitsRecord } from "./commands.js";

/** The end of a pattern that means all of a folder. */
const WHOLE_FOLDER = /(^|[\\/])\*\*([\\/]\*)?$|(^|[\\/])\*$/;

export function claimCommand(conf: BoardConf, request: wire.ClaimRequest): Command {
  const { paneId, ttlMs } = request;
  checkPaneId(conf, paneId);
  const subject = subjectIn(conf, request);
  checkFitsRecord(conf, "claim", [paneId, subject.project, subject.name, ...subject.files]);
  if (ttlMs > conf.claim_ttl_ms_max)
    throw limitReached("claim_ttl_ms_max", conf.claim_ttl_ms_max, `ttl_ms is ${ttlMs}`);
  return {
    type: "claim",
    paneId,
    ...subject,
    ttlMs: Math.min(ttlMs, longestClaimMs(conf)),
    atMs: Date.now(),
  };
}

export function releaseCommand(conf: BoardConf, request: wire.ReleaseRequest): Command {
  const { paneId } = request;
  checkPaneId(conf, paneId);
  return { type: "release", paneId, ...subjectIn(conf, request), atMs: Date.now() };
}

/** A claim must not outlast its entry in the record. */
export function longestClaimMs(conf: BoardConf): number {
  return Math.min(conf.claim_ttl_ms_max, conf.retention_seconds * 1000);
}

export function subjectIn(conf: BoardConf, { project, name, files }: Subject): Subject {
  if (name === "" && files.length === 0)
    throw invalidField("name", "must not be empty, unless files are given");
  checkFields(conf, { project, name });
  return { project, name, files: filesIn(conf, project, files) };
}

/** Normal paths. `owner` says whose they are, in a refusal. */
export function filesIn(conf: BoardConf, project: string, files: readonly string[], owner = ""): string[] {
  const size = files.reduce((sum, file) => sum + Buffer.byteLength(file), 0);
  if (size > conf.files_bytes_max)
    throw limitReached(
      "files_bytes_max",
      conf.files_bytes_max,
      `the files${owner && ` of ${owner}`} take ${size} bytes, so name their folders`,
    );
  return outermost(
    files.map((file) => {
      checkFields(conf, { files: file });
      const path = normalPath(project, file.trim().replace(WHOLE_FOLDER, "$1$3."));
      const problem = problemWith(file, path);
      if (!problem) return path;
      const subject = owner ? `${owner} has the file` : "files has";
      throw new Refusal("INVALID_FIELD", `${subject} ${quote(file)}, which ${problem}`, { field: "files" });
    }),
  );
}

function problemWith(file: string, path: string): string | undefined {
  if (file.trim() === "") return 'is empty; "." is the whole project';
  if (/\p{Cc}/u.test(path)) return "has a control character";
  if (/\*|\{[^{}]*,[^{},]*\}/.test(path)) return "is a pattern; name the files, or their folder";
  return isInProject(path) ? undefined : "is outside the project; give a path from its root";
}
