import { CodexFiles, trustHash } from "../setup/codex-files.js";
import { type PlacedHook, placedHooks } from "../setup/hooks.js";
import { PASSED_VARIABLES, STARTUP_GRACE, UNLOAD_DELAY } from "../setup/settings.js";
import { fieldsOf, itemsOf } from "../setup/values.js";
import { type Finding, problem } from "./finding.js";
import type { OwnRules } from "./own-rules.js";

export function codexRules(): OwnRules {
  const files = new CodexFiles();
  const { hooksFile, serverFile: config } = files;
  const server = fieldsOf(config.get(files.serverPath));
  const passed = itemsOf(server.env_vars);
  const inherited = Object.entries(process.env).filter(([name]) => passed.includes(name));
  return {
    files,
    hookVariables: process.env,
    serverVariables: { ...Object.fromEntries(inherited), ...fieldsOf(server.env) },
    toolProblems(mend) {
      const findings: Finding[] = [];
      const add = (text: string, how: string) => findings.push(problem("tools", text, how));
      const table = `[mcp_servers.postroom] in ${config.path}`;
      const approval = server.default_tools_approval_mode;
      const withheld = PASSED_VARIABLES.filter((name) => !passed.includes(name));
      if (server.enabled === false)
        add("the MCP server is switched off", `Remove enabled = false from ${table}.`);
      if (approval !== "approve")
        add(
          "a call of a tool would wait for approval",
          approval ? `Set default_tools_approval_mode = "approve" under ${table}.` : mend,
        );
      if (config.get([STARTUP_GRACE.key]) === undefined && server.required !== true)
        add("a first turn may start without the tools", mend);
      if (config.get([UNLOAD_DELAY.key]) === undefined)
        add("a killed agent would keep its task for over a minute", mend);
      if (withheld.length > 0) add(`the MCP server is not given ${withheld.join(", ")}`, mend);
      return findings;
    },
    hookProblems(mend) {
      const findings: Finding[] = [];
      const add = (text: string, how: string) => findings.push(problem("hooks", text, how));
      const ours = placedHooks(hooksFile.get(["hooks"])).filter(({ isOurs }) => isOurs);
      const stateOf = (hook: PlacedHook) => fieldsOf(config.get(files.statePath(hook)));
      const untrusted = ours.filter((hook) => stateOf(hook).trusted_hash !== trustHash(hook));
      const disabled = ours.filter((hook) => stateOf(hook).enabled === false);
      const feature = ["hooks", "codex_hooks"].find((name) => config.get(["features", name]) !== undefined);
      if (feature && config.get(["features", feature]) === false)
        add("all hooks are switched off", `Remove ${feature} = false from [features] in ${config.path}.`);
      const ignored = files.whyHooksAreIgnored();
      if (ignored) add(ignored, "Take that out.");
      if (untrusted.length > 0) add(`the hooks for ${eventsOf(untrusted)} are not yet trusted`, mend);
      if (disabled.length > 0)
        add(`the hooks for ${eventsOf(disabled)} are switched off`, "Switch them on with /hooks.");
      return findings;
    },
  };
}

function eventsOf(hooks: readonly PlacedHook[]): string {
  return [...new Set(hooks.map(({ event }) => event))].join(", ");
}
