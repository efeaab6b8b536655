import type { HookFlags } from "../hook/flags.js";
import type { Program } from "../hook-entries.js";
import type { ChangedFile } from "./apply.js";
import { shellLine } from "./command-line.js";
import { CODEX_DEFAULTS, PROGRAM_NAMES, type Settings } from "./settings.js";
import { tomlValue } from "./toml-file.js";

/** The settings, for a person to paste. */
export function settingsLines(settings: Settings, programs: readonly Program[], flags: HookFlags): string[] {
  const sections = { claude: claudeLines(settings.claude), codex: codexLines(settings.codex) };
  const notes = [
    ...cautions(flags),
    ...(flags.pane
      ? []
      : ["Each agent gets a name from its folder. To choose one, start it with POSTROOM_PANE set."]),
    `To have this done for you, run postroom board setup ${programs.join("|")} --write.`,
  ];
  return [...programs.flatMap((program) => sections[program]), ...notes.map((note) => `# ${note}`)];
}

export function writtenLines(program: Program, files: readonly ChangedFile[], flags: HookFlags): string[] {
  const name = PROGRAM_NAMES[program];
  const outcome =
    files.length > 0
      ? `${name} is set up, from its next start. To check it, run postroom board doctor.`
      : `${name} is set up already. Nothing was changed.`;
  return [...changeLines(files), outcome, ...cautions(flags)];
}

export function undoneLines(program: Program, files: readonly ChangedFile[]): string[] {
  if (files.length > 0) return changeLines(files);
  return [`${PROGRAM_NAMES[program]} has no settings of Postroom's. Nothing was changed.`];
}

function changeLines(files: readonly ChangedFile[]): string[] {
  return files.flatMap(({ path, changes }) => [path, ...changes.map((change) => `  ${change}`)]);
}

function cautions({ pane, token }: HookFlags): string[] {
  return [
    ...(token ? ["The token is not in the settings. Start each agent with POSTROOM_TOKEN set."] : []),
    ...(pane ? [`Every agent with these settings is the pane ${pane}, so give them to only one.`] : []),
  ];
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

function codexLines({ mcp_servers: { postroom }, hooks }: Settings["codex"]): string[] {
  return [
    "# Codex, 1 of 2: add this to ~/.codex/config.toml, for the tools.",
    "[mcp_servers.postroom]",
    ...Object.entries(postroom).map(([key, value]) => `${key} = ${tomlValue(value)}`),
    ...CODEX_DEFAULTS.map(
      ({ key, value, aim }) => `# And above its first table, so that ${aim}: ${key} = ${value}`,
    ),
    "",
    "# Codex, 2 of 2: merge this into ~/.codex/hooks.json, then trust the hooks with /hooks.",
    "{",
    ...hooksLines(hooks),
    "}",
    "",
  ];
}

function hooksLines(hooks: object): string[] {
  const events = Object.entries(hooks).map(([event, value]) => `    "${event}": ${JSON.stringify(value)}`);
  return ['  "hooks": {', ...events.join(",\n").split("\n"), "  }"];
}
