// What each event of an agent program is in the words of Report, and how its model is spoken to.

import { SUBAGENT_MARK } from "@postroom/client/agent/identity";
import { summaryOf } from "@postroom/client/agent/quoting";
import { fieldsOf } from "../setup/values.js";
import { ageMsOf, isCodexExec } from "./codex-thread.js";
import { claudeVariable, type HookEvent, textOf } from "./event.js";
import type { Happening } from "./lean-board.js";

/** All that a wake-up says. The hook of the turn that it starts hands over the posts. */
export const NUDGE = "Postroom has new posts for you. If they are not shown here, call its inbox tool.";

/** Claude Code starts a turn so when a hook wakes it, or a background task ends. */
const NOTIFICATION = "<task-notification>";
const BOARD_TOOL = /^mcp__.*postroom__|__set_status$/;
/** These open a dialog, and Codex tells of its own in no other way. */
const DIALOG_TOOLS = ["AskUserQuestion", "request_user_input"];
/** The arguments that say what a tool is about to do, the most telling first. */
const TELLING_ARGUMENTS = [
  "command",
  "file_path",
  "notebook_path",
  "path",
  "url",
  "query",
  "pattern",
  "plan",
];
const DETAIL_CHARS_MAX = 200;
const WITH_CONTEXT = ["UserPromptSubmit", "PostToolUse", "PostToolUseFailure"];

/** Undefined for an event that means nothing to the board. */
export function happeningOf(event: HookEvent): Happening | undefined {
  const { name, subagent, toolName, cause } = event;
  const use = { event: BOARD_TOOL.test(toolName) ? "call" : "tool", subagent };
  switch (name === "Notification" ? event.notificationType : name) {
    case "SessionStart":
      if (subagent) return use;
      // A compaction may come in the middle of a turn.
      if (cause === "compact") return { event: "look" };
      return cause === "clear" ? { event: "switch", ageMs: ageMsOf(event.conversation) } : { event: "start" };
    case "UserPromptSubmit":
      if (subagent) return use;
      return { event: event.prompt.startsWith(NOTIFICATION) || event.prompt === NUDGE ? "woken" : "prompt" };
    case "PreToolUse":
      if (DIALOG_TOOLS.includes(toolName)) return { event: "permission", subagent, note: wishOf(event) };
      return BOARD_TOOL.test(toolName) ? undefined : use;
    case "PostToolUse":
    case "PostToolUseFailure":
      return use;
    case "SubagentStart":
      return subagent ? use : undefined;
    case "SubagentStop":
      return subagent ? { event: "stop", subagent } : undefined;
    case "PermissionRequest":
      return { event: "permission", subagent, note: wishOf(event) };
    case "permission_prompt":
      return { event: "waiting", subagent, note: noteOf("needs permission", event.message) };
    case "elicitation_dialog":
    case "elicitation_url_dialog":
      return { event: "waiting", subagent, note: noteOf("asks", event.message) };
    case "Stop":
    case "StopFailure":
    case "Interrupt":
    case "idle_prompt":
      return { event: "stop", subagent, noSubagents: event.runningSubagents?.length === 0 };
    case "SessionEnd":
      if (subagent) return { event: "stop", subagent };
      if (cause === "clear" || cause === "resume") return { event: "yield" };
      // Codex's terminal says the same after a quit, a clear and a crash, so its pane is kept for whoever comes next.
      return { event: event.program === "codex" && !isCodexExec(event) ? "disconnect" : "end" };
    default:
      return undefined;
  }
}

/** Whether a model is about to read what the hook prints. A subagent's events reach only the subagent. */
export function takesPosts(event: HookEvent): boolean {
  const { name, subagent, stopHookActive } = event;
  if (subagent) return false;
  // No turn follows a start in Claude Code's terminal. The posts stay unread, and so wake it.
  if (name === "SessionStart") return claudeVariable(event, "CLAUDE_CODE_SESSION_ATTENDED") !== "1";
  return WITH_CONTEXT.includes(name) || (name === "Stop" && !stopHookActive);
}

/** At a Stop this keeps the agent going. Claude Code would obey a "block" too, but shows it as an error. */
export function outputFor({ name, program }: HookEvent, context: string): object {
  if (name === "Stop" && program !== "claude") return { decision: "block", reason: context };
  return { hookSpecificOutput: { hookEventName: name, additionalContext: context } };
}

/** Claude Code's subagents share their parent's MCP server, which can tell their calls only by this argument. */
export function markedCall({ name, program, subagent, toolName, toolInput }: HookEvent): object | undefined {
  if (name !== "PreToolUse" || program === "codex" || !subagent || !BOARD_TOOL.test(toolName))
    return undefined;
  const updatedInput = { ...toolInput, [SUBAGENT_MARK]: subagent };
  return { hookSpecificOutput: { hookEventName: name, updatedInput } };
}

function wishOf({ toolName, toolInput }: HookEvent): string {
  const { questions } = toolInput;
  if (DIALOG_TOOLS.includes(toolName))
    return noteOf("asks", textOf(fieldsOf(Array.isArray(questions) && questions[0]).question));
  const argument = TELLING_ARGUMENTS.map((key) => [toolInput[key]].flat().map(textOf).join(" ")).find(
    Boolean,
  );
  return noteOf("needs permission", `${toolName} ${argument ?? ""}`);
}

function noteOf(verb: string, detail: string): string {
  const summary = summaryOf(detail, DETAIL_CHARS_MAX);
  return `${verb} in its terminal${summary && `: ${summary}`}`;
}
