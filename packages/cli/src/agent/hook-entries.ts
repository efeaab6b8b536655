export const PROGRAMS = ["claude", "codex"] as const;
export type Program = (typeof PROGRAMS)[number];

/** One run of `postroom board hook` that a program's settings ask for. */
export interface HookEntry {
  readonly event: string;
  readonly matcher?: string;
  /** The words after `board hook`, such as `--wake`. */
  readonly flags?: readonly string[];
  /** Written beside the command, in the program's own terms. `timeout` is in seconds. */
  readonly fields: { readonly timeout: number; readonly async?: true; readonly asyncRewake?: true };
}

/** Codex allows a SessionEnd hook no more than this. */
const QUICK = { timeout: 3 };
const WEEK_SECONDS = 604_800;

const SHARED: readonly HookEntry[] = [
  { event: "SessionStart", fields: QUICK },
  { event: "UserPromptSubmit", fields: QUICK },
  { event: "PermissionRequest", fields: QUICK },
  { event: "PostToolUse", fields: QUICK },
  { event: "Stop", fields: QUICK },
  { event: "SessionEnd", fields: QUICK },
];

/** What `board setup` gives each program, and what `board doctor` expects to find. */
export const HOOK_ENTRIES: Readonly<Record<Program, readonly HookEntry[]>> = {
  claude: [
    ...SHARED,
    { event: "PostToolUseFailure", fields: QUICK },
    { event: "StopFailure", fields: QUICK },
    { event: "Notification", fields: QUICK },
    { event: "Stop", flags: ["--wake"], fields: { timeout: WEEK_SECONDS, asyncRewake: true } },
  ],
  codex: SHARED,
};
