import type { ProgramFiles } from "../setup/program-files.js";
import type { Finding } from "./finding.js";
import type { Variables } from "./target.js";

/** What only one program's settings can say. */
export interface OwnRules {
  readonly files: ProgramFiles;
  /** What the program would give a hook and the MCP server, if it were started from this shell. */
  readonly hookVariables: Variables;
  readonly serverVariables: Variables;
  /** What keeps the MCP server's entry from working. `mend` says how to write the settings again. */
  toolProblems(mend: string): Finding[];
  /** What keeps the hooks from running. */
  hookProblems(mend: string): Finding[];
}
