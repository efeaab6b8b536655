import { CLAUDE_EDIT_TOOLS, CODEX_EDIT_TOOLS } from "./hook/edits.js";

export const PROGRAMS = ["claude", "codex"] as const;
export type Program = (typeof PROGRAMS)[number];

/** One run of `postroom board hook` that a program's settings ask for. */
export interface HookEntry {
  readonly event: string;
  readonly matcher?: string;
  /** It denies an edit of a file that another agent holds. */
  readonly guards?: true;
  /** The words after `board hook`, such as `--wake`. */
  readonly flags?: readonly string[];
  /** Written beside the command, in the program's own terms. `timeout` is in seconds. */
  readonly fields: { readonly timeout: number } & Readonly<Record<string, number | string | true>>;
}

/** The hook ends itself sooner. This also covers its start on a busy machine. */
const PATIENT = { timeout: 30 };
/** Codex allows its SessionEnd and Interrupt hooks no more. */
const BRIEF = { timeout: 3 };
/** 23 days, which is about the longest that a timer in JavaScript can run. */
const WAITER_SECONDS = 2_000_000;

const CLAUDE_WAITER = {
  timeout: WAITER_SECONDS,
  asyncRewake: true,
  rewakeSummary: "New posts on Postroom",
  rewakeMessage: "From the board:",
} as const;

const hooks = (fields: HookEntry["fields"], ...events: string[]): HookEntry[] =>
  events.map((event) => ({ event, fields }));
const waiters = (flags: string[], fields: HookEntry["fields"], ...events: string[]): HookEntry[] =>
  events.map((event) => ({ event, flags: ["--wake", ...flags], fields }));
const guard = (tools: string[]): HookEntry => ({
  event: "PreToolUse",
  matcher: tools.join("|"),
  guards: true,
  fields: PATIENT,
});

const SHARED = [
  ...hooks(PATIENT, "SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop"),
  ...hooks(PATIENT, "SubagentStart", "SubagentStop"),
  ...hooks(BRIEF, "SessionEnd"),
];

/**
 * What `board setup` gives each program, and what `board doctor` expects to find. A waiter starts with each turn
 * as well as after it, since a turn that fails or is interrupted has no Stop.
 */
export const HOOK_ENTRIES: Readonly<Record<Program, readonly HookEntry[]>> = {
  claude: [
    ...SHARED,
    ...hooks(PATIENT, "PostToolUseFailure", "StopFailure", "Notification"),
    { event: "PreToolUse", matcher: "mcp__postroom__.*", fields: PATIENT },
    guard(CLAUDE_EDIT_TOOLS),
    ...waiters([], CLAUDE_WAITER, "SessionStart", "UserPromptSubmit", "Stop"),
  ],
  codex: [
    ...SHARED,
    ...hooks(BRIEF, "Interrupt"),
    { event: "PreToolUse", matcher: "request_user_input", fields: PATIENT },
    guard(CODEX_EDIT_TOOLS),
    ...waiters(["--codex"], { timeout: WAITER_SECONDS, async: true }, "UserPromptSubmit", "Stop"),
  ],
};
