import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messagesApi, responsesApi } from "./model-apis.js";

/*
 * What differs between the agent programs. `prepare` makes a home look as it does after a first run, points the
 * program at the scripted model, turns off its other traffic, and returns the variables that it needs.
 * The functions named for a call give a step of the model's script. A `shellCall` needs permission.
 */

const MADE_UP_KEY = "scripted-model-needs-no-key";
/** How long Codex keeps a conversation that no terminal shows. Setup would give it 30. */
const UNLOAD_SECONDS = 5;

export const claude = {
  name: "claude",
  api: messagesApi,
  ready: /manual mode on/,
  permissionPrompt: /Do you want to proceed\?/,
  quit: "/exit",
  resumeArgs: ["--continue"],
  childCommand: "~/bin/claude -p hello",
  boardCall: (tool, input = {}) => ({ tool: `mcp__postroom__${tool}`, input }),
  shellCall: (command) => ({ tool: "Bash", input: { command } }),
  editPrompt: /Do you want to (create|overwrite|make this edit)/,
  /** Each way to change the first line of `file` from "old" to "new". `folder` is the agent's. */
  editCalls(file, folder) {
    const file_path = join(folder, file);
    const read = { tool: "Read", input: { file_path } };
    return [
      [read, { tool: "Edit", input: { file_path, old_string: "old", new_string: "new" } }],
      [read, { tool: "Write", input: { file_path: file, content: "new\n" } }],
    ];
  },
  spawnCall: (prompt) => ({ tool: "Agent", input: { description: "Help", prompt } }),
  prepare({ home, project, modelUrl }) {
    const state = {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      hasResetAutoModeOptInForDefaultOffer: true,
      customApiKeyResponses: { approved: [MADE_UP_KEY.slice(-20)], rejected: [] },
      projects: { [project]: { hasTrustDialogAccepted: true } },
    };
    writeFileSync(join(home, ".claude.json"), JSON.stringify(state));
    mkdirSync(join(home, ".claude"));
    writeFileSync(join(home, ".claude/settings.json"), '{ "permissions": { "defaultMode": "default" } }\n');
    return {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: MADE_UP_KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false",
    };
  },
};

export const codex = {
  name: "codex",
  api: responsesApi,
  ready: /(scripted|GPT-5\.5).* · /,
  permissionPrompt: /Yes, proceed/,
  quit: "/quit",
  resumeArgs: ["resume", "--last"],
  childCommand: "~/bin/codex exec hello </dev/null",
  boardCall: (tool, input = {}) => ({ namespace: "mcp__postroom", tool, input }),
  shellCall: (cmd) => ({
    tool: "exec_command",
    input: { cmd, sandbox_permissions: "require_escalated", justification: "May I?", yield_time_ms: 30_000 },
  }),
  /** Codex offers apply_patch only to a model that it knows. The scripted one answers to any name. */
  editArgs: ["--model", "gpt-5.5"],
  editCalls(file) {
    const patch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
    const update = (path) => patch(`*** Update File: ${path}`, "@@", "-old", "+new");
    const [folder, name] = [dirname(file), basename(file)];
    const inShell = (cmd, workdir) => ({ tool: "exec_command", input: { cmd, workdir, login: false } });
    return [
      { tool: "apply_patch", input: update(file) },
      { tool: "apply_patch", input: patch(`*** Delete File: ${file}`) },
      inShell(`cd ${folder} && apply_patch <<'EOF'\n${update(name)}\nEOF`),
      inShell(`apply_patch '${update(name)}' && echo patched`, folder),
    ].map((step) => [step]);
  },
  spawnCall: (message) => ({ namespace: "multi_agent_v1", tool: "spawn_agent", input: { message } }),
  prepare({ home, project, modelUrl }, unloading = `thread_unload_delay_secs = ${UNLOAD_SECONDS}`) {
    const daemon = join(home, ".codex/app-server-daemon");
    mkdirSync(daemon, { recursive: true, mode: 0o700 });
    writeFileSync(join(daemon, "settings.json"), '{ "updater": { "autoUpdateEnabled": false } }');
    writeFileSync(
      join(home, ".codex/config.toml"),
      `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
${unloading}

[model_providers.scripted]
name = "Scripted"
base_url = "${modelUrl}/v1"
wire_api = "responses"

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false

[projects.${JSON.stringify(project)}]
trust_level = "trusted"
`,
    );
    return {};
  },
};

/** With no setting that makes it notice a kill sooner than a user's would. */
export const codexAsShipped = { ...codex, prepare: (place) => codex.prepare(place, "") };
