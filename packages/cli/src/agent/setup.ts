import { resolve } from "node:path";
import { printable } from "@postroom/shared/text";
import { BOARD_ADDRESS, clientOptions } from "../remote-flags.js";
import { type HookFlags, VARIABLES } from "./hook/flags.js";

export const PROGRAMS = ["claude", "codex"] as const;
export type Program = (typeof PROGRAMS)[number];

interface Server {
  readonly command: string;
  readonly args: readonly string[];
}

interface Settings {
  /** One object serves as both a settings file and an MCP file, since each ignores the other's keys. */
  readonly claude: { mcpServers: { postroom: Server }; permissions: object; hooks: object };
  readonly codex: { mcp_servers: { postroom: Server & { env_vars: readonly string[] } }; hooks: object };
}

const CODEX_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PermissionRequest",
  "PostToolUse",
  "Stop",
  "SessionEnd",
];
const CLAUDE_EVENTS = [...CODEX_EVENTS, "PostToolUseFailure", "StopFailure", "Notification"];
/** Codex allows a SessionEnd hook no more than this. */
const HOOK_TIMEOUT_SECONDS = 3;
/** Codex gives an MCP server only the variables that its settings name, while a hook gets them all. */
const PASSED_VARIABLES = [...Object.values(VARIABLES), "POSTROOM_TLS"];

/** Node and the script are named by their paths, since npx would add its own start to every tool call. */
export function settingsFor(script: string, flags: HookFlags): Settings {
  const given = flagWords(flags);
  const server = { command: process.execPath, args: [script, "mcp", ...given] };
  const command = shellLine([process.execPath, script, "board", "hook", ...given]);
  const hooksOn = (events: readonly string[]): object =>
    Object.fromEntries(
      events.map((event) => [
        event,
        [{ hooks: [{ type: "command", command, timeout: HOOK_TIMEOUT_SECONDS }] }],
      ]),
    );
  return {
    claude: {
      mcpServers: { postroom: server },
      permissions: { allow: ["mcp__postroom"] },
      hooks: hooksOn(CLAUDE_EVENTS),
    },
    codex: {
      mcp_servers: { postroom: { ...server, env_vars: PASSED_VARIABLES } },
      hooks: hooksOn(CODEX_EVENTS),
    },
  };
}

export function setupLines(settings: Settings, programs: readonly Program[], flags: HookFlags): string[] {
  const sections = { claude: claudeLines(settings.claude), codex: codexLines(settings.codex) };
  const naming = flags.pane
    ? `# Every agent with these settings is the pane ${flags.pane}, so give them to only one.`
    : "# Each agent gets a name from its folder. To choose one, start it with POSTROOM_PANE set.";
  const token = flags.token ? ["# The token is not printed. Start each agent with POSTROOM_TOKEN set."] : [];
  return [...programs.flatMap((program) => sections[program]), ...token, naming].map(printable);
}

function claudeLines({ mcpServers: { postroom }, permissions, hooks }: Settings["claude"]): string[] {
  return [
    "# Claude Code, 1 of 2: run this, for the tools.",
    `claude mcp add --scope user postroom -- ${shellLine([postroom.command, ...postroom.args])}`,
    "",
    "# Claude Code, 2 of 2: merge this into ~/.claude/settings.json, for states and the inbox.",
    "{",
    `  "permissions": ${JSON.stringify(permissions)},`,
    ...hooksLines(hooks),
    "}",
    "",
  ];
}

/** JSON's strings and lists of them are TOML too. */
function codexLines({ mcp_servers: { postroom }, hooks }: Settings["codex"]): string[] {
  return [
    "# Codex, 1 of 2: add this to ~/.codex/config.toml, for the tools.",
    "[mcp_servers.postroom]",
    ...Object.entries(postroom).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
    "",
    "# Codex, 2 of 2: merge this into ~/.codex/hooks.json, then trust the hooks with /hooks.",
    "{",
    ...hooksLines(hooks),
    "}",
    "# Start it as codex --no-daemon. Under its shared server, all the agents in a folder are one pane.",
    "",
  ];
}

function hooksLines(hooks: object): string[] {
  const events = Object.entries(hooks).map(([event, value]) => `    "${event}": ${JSON.stringify(value)}`);
  return ['  "hooks": {', ...events.join(",\n").split("\n"), "  }"];
}

/** The flags that differ from their defaults. A token is left to its variable, which keeps it out of files and ps. */
function flagWords(flags: HookFlags): string[] {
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
  return clientOptions(flags).tls ? [...words, "--tls"] : words;
}

function shellLine(words: readonly string[]): string {
  return words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}
