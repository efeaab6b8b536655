import { serverInvocation } from "./command-line.js";
import type { JsonFile } from "./json-file.js";
import type { Settings } from "./settings.js";
import type { TomlFile } from "./toml-file.js";
import type { Path } from "./values.js";

/** The user's own settings of one agent program. Edits are made in memory, and throw if one is not safe. */
export interface ProgramFiles {
  readonly folder: string;
  readonly hooksFile: JsonFile;
  readonly serverFile: JsonFile | TomlFile;
  /** Where in `serverFile` the MCP server's entry goes. */
  readonly serverPath: Path;
  write(settings: Settings): void;
  undo(): void;
}

/** Runs `edit` on the MCP server's entry, unless another server has its name. */
export function writeServer({ serverFile, serverPath }: ProgramFiles, edit: () => void): void {
  const [entry, before] = [serverFile.get(serverPath), serverFile.text];
  if (entry !== undefined && !serverInvocation(entry))
    throw serverFile.problem(`${serverPath.join(".")} does not run "postroom mcp", so rename or remove it`);
  edit();
  if (serverFile.text !== before) serverFile.changes.push(`${entry ? "updated" : "added"} the MCP server`);
}

export function removeServer({ serverFile, serverPath }: ProgramFiles): void {
  if (!serverInvocation(serverFile.get(serverPath))) return;
  serverFile.remove(serverPath);
  serverFile.changes.push("removed the MCP server");
}
