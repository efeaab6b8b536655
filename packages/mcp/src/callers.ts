// Which conversation a call comes from. The board turns that into a pane.

import { pidOf } from "@postroom/client/agent/agent-process";
import { type GivenIdentity, type Whereabouts, whereaboutsOf } from "@postroom/client/agent/identity";

/** These are fields of a ReportRequest. */
export interface Caller extends Whereabouts {
  readonly conversation: string;
  readonly mayBeStale: boolean;
  readonly subagent: string;
}

export const CODEX_CLIENT = "codex-mcp-client";

/** Whoever started this server. Claude Code names its conversation, and keeps the server when a clear ends that. */
export function starterOf(given: GivenIdentity): Caller {
  const { CLAUDE_CODE_SESSION_ID: conversation = "", CLAUDE_PID: claudePid } = process.env;
  const unknown = {
    ...whereaboutsOf(given, { program: "" }),
    conversation: "",
    mayBeStale: false,
    subagent: "",
  };
  // A program that was started from Claude Code's shell has inherited both variables.
  const isInherited = Boolean(claudePid) && Number(claudePid) !== pidOf(unknown.process);
  if (conversation === "" || isInherited) return unknown;
  return { ...unknown, ...whereaboutsOf(given, { program: "claude" }), conversation, mayBeStale: true };
}

/** Codex names the conversation in each call's `_meta`. A subagent has its parent's session, and a thread of its own. */
export function callerOf(
  starter: Caller,
  meta: Readonly<Record<string, unknown>> | undefined,
  mark: unknown,
): Caller {
  const thread = textOf(meta?.threadId);
  const conversation = textOf(meta?.sessionId) || thread;
  if (conversation === "") return { ...starter, subagent: textOf(mark) };
  const subagent = thread === conversation ? "" : thread;
  return { ...starter, program: "codex", conversation, mayBeStale: false, subagent };
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}
