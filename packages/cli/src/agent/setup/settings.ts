import { resolve } from "node:path";
import { PROJECT_VARIABLE } from "@postroom/client/agent/project";
import { BOARD_ADDRESS, tlsOf } from "../../remote-flags.js";
import { type HookFlags, VARIABLES } from "../hook/flags.js";
import { HOOK_ENTRIES, type Program } from "../hook-entries.js";
import { shellLine } from "./command-line.js";

export const PROGRAM_NAMES: Readonly<Record<Program, string>> = { claude: "Claude Code", codex: "Codex" };

/** The rule of Claude Code's permissions that covers all of Postroom's tools. */
export const TOOLS_RULE = "mcp__postroom";

/** Codex starts a first turn without the tools of a server that takes longer than this, by default a second. */
export const STARTUP_GRACE = {
  key: "mcp_optional_startup_grace_ms",
  value: 10_000,
  aim: "the first turn has the tools",
};
/** Codex shows that a terminal has quit or been killed only after this, by default a minute. */
export const UNLOAD_DELAY = {
  key: "thread_unload_delay_secs",
  value: 30,
  aim: "a killed agent's task is free within a minute",
};
/** Settings of Codex as a whole. A value of the user's own is kept. */
export const CODEX_DEFAULTS = [STARTUP_GRACE, UNLOAD_DELAY];

interface Server {
  readonly command: string;
  readonly args: readonly string[];
}

interface CodexServer extends Server {
  readonly env_vars: readonly string[];
  readonly default_tools_approval_mode: "approve";
}

/** Groups of hooks, by event. */
export type Hooks = Readonly<Record<string, readonly object[]>>;

export interface Settings {
  /** One object serves as both a settings file and an MCP file, since each ignores the other's keys. */
  readonly claude: { mcpServers: { postroom: Server }; permissions: object; hooks: Hooks };
  readonly codex: { mcp_servers: { postroom: CodexServer }; hooks: Hooks };
}

/** Codex gives an MCP server only the variables that its settings name, while a hook gets them all. */
export const PASSED_VARIABLES = [...Object.values(VARIABLES), "POSTROOM_TLS", PROJECT_VARIABLE];

/** Node and the script are named by their paths, since npx would add its own start to every tool call. */
export function settingsFor(script: string, flags: HookFlags): Settings {
  const given = flagWords({ ...flags, tls: tlsOf(flags) !== false });
  const server = { command: process.execPath, args: [script, "mcp", ...given] };
  const hooksOf = (program: Program): Hooks => {
    const hooks: Record<string, object[]> = {};
    for (const { event, matcher, flags: own = [], fields } of HOOK_ENTRIES[program]) {
      const command = shellLine([process.execPath, script, "board", "hook", ...own, ...given]);
      const group = { ...(matcher && { matcher }), hooks: [{ type: "command", command, ...fields }] };
      hooks[event] = [...(hooks[event] ?? []), group];
    }
    return hooks;
  };
  return {
    claude: {
      mcpServers: { postroom: server },
      permissions: { allow: [TOOLS_RULE] },
      hooks: hooksOf("claude"),
    },
    codex: {
      mcp_servers: {
        postroom: { ...server, env_vars: PASSED_VARIABLES, default_tools_approval_mode: "approve" },
      },
      hooks: hooksOf("codex"),
    },
  };
}

/** The flags that differ from their defaults. A token is left to its variable, which keeps it out of files and ps. */
export function flagWords(flags: Omit<HookFlags, "timeout">): string[] {
  const values = {
    address: flags.address === BOARD_ADDRESS ? undefined : flags.address,
    session: flags.session === "default" ? undefined : flags.session,
    pane: flags.pane,
    persona: flags.persona,
    "tls-ca": flags.tlsCa && resolve(flags.tlsCa),
    "tls-cert": flags.tlsCert && resolve(flags.tlsCert),
    "tls-key": flags.tlsKey && resolve(flags.tlsKey),
  };
  const words = Object.entries(values).flatMap(([name, value]) => (value ? [`--${name}=${value}`] : []));
  return flags.tls ? [...words, "--tls"] : words;
}
