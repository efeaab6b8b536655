// What each event of an agent program means for the board. Nothing here does I/O.

import type { Status } from "@postroom/client/agent/questions";
import { summaryOf } from "@postroom/client/agent/quoting";
import type { HookEvent } from "./event.js";

/** What the hook is about to put into the agent's context. */
interface Delivery {
  readonly hasPosts: boolean;
  /** One of them answers the question that the agent is blocked on. */
  readonly isAnswered: boolean;
}

/** Starts the note of a block that the hook set, and so may lift. */
const PERMISSION_NOTE = "needs permission in its terminal";
const DETAIL_CHARS_MAX = 120;
const WORKING: Status = { state: "working", note: "" };
const WITH_CONTEXT = ["SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"];

/** Whether the agent's model reads what the hook prints. A subagent's events reach only the subagent. */
export function reachesModel({ name, isOfSubagent, stopHookActive }: HookEvent): boolean {
  return !isOfSubagent && (WITH_CONTEXT.includes(name) || (name === "Stop" && !stopHookActive));
}

/** At a Stop, the only way to be read is to keep the agent going. */
export function outputFor({ name }: HookEvent, context: string): object {
  if (name === "Stop") return { decision: "block", reason: context };
  return { hookSpecificOutput: { hookEventName: name, additionalContext: context } };
}

/**
 * The agent's status after an event, or undefined if it stays. What the agent said of itself, that it is
 * blocked or done, outlasts its tool calls and the end of its turn.
 */
export function statusAfter(
  event: HookEvent,
  known: Status | undefined,
  delivery?: Delivery,
): Status | undefined {
  // Commands such as "claude mcp list" end a session that never started, and are no agent.
  if (event.name === "SessionEnd") return known && { state: "left", note: "" };
  if (delivery?.isAnswered) return WORKING;
  const needsPermission = known?.state === "blocked" && known.note.startsWith(PERMISSION_NOTE);
  const isStuck = known?.state === "blocked" && !needsPermission;
  const note = known?.state === "working" || known?.state === "idle" ? known.note : "";
  const unlessSaid = (state: string): Status | undefined =>
    isStuck || known?.state === "done" ? undefined : { state, note };

  switch (event.name === "Notification" ? event.notificationType : event.name) {
    case "SessionStart":
      // A compaction starts a session too, in the middle of a turn.
      return isStuck || (known && event.source === "compact") ? undefined : { state: "idle", note };
    case "UserPromptSubmit":
      return known?.state === "working" ? undefined : WORKING;
    case "PreToolUse":
    case "PostToolUse":
    case "PostToolUseFailure":
      // A subagent may run on while its agent is idle, and set_status has just said what the state is.
      if (known && !needsPermission && (event.isOfSubagent || event.toolName?.endsWith("__set_status"))) {
        return undefined;
      }
      return unlessSaid("working");
    case "PermissionRequest":
      return isStuck ? undefined : permissionFor(event.toolName);
    case "permission_prompt":
      return known?.state === "blocked" ? undefined : permissionFor(event.message);
    case "Stop":
    case "StopFailure":
    case "idle_prompt":
      return unlessSaid(delivery?.hasPosts ? "working" : "idle");
    default:
      return undefined;
  }
}

function permissionFor(detail: string | undefined): Status {
  const note = detail ? `${PERMISSION_NOTE}: ${summaryOf(detail, DETAIL_CHARS_MAX)}` : PERMISSION_NOTE;
  return { state: "blocked", note };
}
