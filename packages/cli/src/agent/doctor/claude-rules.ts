import { resolve } from "node:path";
import { ClaudeFiles } from "../setup/claude-files.js";
import { JsonFile } from "../setup/json-file.js";
import { TOOLS_RULE } from "../setup/settings.js";
import { fieldsOf, itemsOf } from "../setup/values.js";
import { problem } from "./finding.js";
import type { OwnRules } from "./own-rules.js";

export function claudeRules(): OwnRules {
  const files = new ClaudeFiles();
  const { hooksFile, serverFile, serverPath } = files;
  // Where they disagree, a later file wins.
  const layers = [
    hooksFile,
    ...["settings.json", "settings.local.json"].map((name) => new JsonFile(resolve(".claude", name))),
  ];
  const hookVariables = Object.assign({}, process.env, ...layers.map((file) => fieldsOf(file.get(["env"]))));
  const listing = (list: string) =>
    layers.find((file) =>
      itemsOf(file.get(["permissions", list])).some(
        (rule) => rule === TOOLS_RULE || rule === `${TOOLS_RULE}__*`,
      ),
    );
  return {
    files,
    hookVariables,
    serverVariables: { ...hookVariables, ...fieldsOf(serverFile.get([...serverPath, "env"])) },
    toolProblems(mend) {
      const findings = ["deny", "ask"].flatMap((list) => {
        const file = listing(list);
        return file
          ? [problem("tools", `permissions.${list} in ${file.path} has ${TOOLS_RULE}`, "Take it out.")]
          : [];
      });
      if (!listing("allow"))
        findings.push(problem("tools", "each call of a tool would wait for permission", mend));
      if (itemsOf(serverFile.get(["projects", process.cwd(), "disabledMcpServers"])).includes("postroom"))
        findings.push(
          problem("tools", "the MCP server is switched off in this folder", "Switch it on with /mcp."),
        );
      return findings;
    },
    hookProblems() {
      const file = layers.findLast((layer) => layer.get(["disableAllHooks"]) !== undefined);
      if (file?.get(["disableAllHooks"]) !== true) return [];
      return [problem("hooks", "all hooks are switched off", `Remove disableAllHooks from ${file.path}.`)];
    },
  };
}
