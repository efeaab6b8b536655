import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { setHooks } from "./hooks.js";
import { JsonFile } from "./json-file.js";
import { type ProgramFiles, removeServer, writeServer } from "./program-files.js";
import { type Settings, TOOLS_RULE } from "./settings.js";
import { itemsOf } from "./values.js";

const ALLOWED = ["permissions", "allow"];

export class ClaudeFiles implements ProgramFiles {
  readonly folder = resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
  readonly hooksFile = new JsonFile(join(this.folder, "settings.json"));
  readonly serverFile = new JsonFile(resolve(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json"));
  readonly serverPath = ["mcpServers", "postroom"];

  write({ claude }: Settings): void {
    writeServer(this, () => {
      for (const [key, value] of Object.entries(claude.mcpServers.postroom))
        this.serverFile.set([...this.serverPath, key], value);
    });
    if (this.#ruleIndex() < 0) {
      this.hooksFile.append(ALLOWED, TOOLS_RULE);
      this.hooksFile.changes.push(`allowed the tools (${TOOLS_RULE})`);
    }
    setHooks(this.hooksFile, claude.hooks);
  }

  undo(): void {
    removeServer(this);
    setHooks(this.hooksFile, {});
    if (this.#ruleIndex() < 0) return;
    this.hooksFile.remove([...ALLOWED, this.#ruleIndex()]);
    this.hooksFile.changes.push(`removed the permission ${TOOLS_RULE}`);
  }

  #ruleIndex(): number {
    return itemsOf(this.hooksFile.get(ALLOWED)).indexOf(TOOLS_RULE);
  }
}
