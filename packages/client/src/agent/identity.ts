// What a hook or an MCP server tells the board of where it runs. The board decides which pane that is.

import { agentLineage, hostName } from "./agent-process.js";
import { type Place, projectAt } from "./project.js";

export { isAlive, isOrphan } from "./agent-process.js";

/** What `--pane` and `--persona`, or their variables, say. */
export interface GivenIdentity {
  readonly pane?: string;
  readonly persona?: string;
}

/** The argument that the hook adds to a call by one of Claude Code's subagents, which nothing else tells apart. */
export const SUBAGENT_MARK = "postroom_subagent";

/** What the caller knows of its agent program. */
export interface Sighting {
  /** "claude" or "codex", or empty for any other. */
  readonly program: string;
  readonly cwd?: string;
  /** The program's own word for its pid. It counts only if that is an ancestor. */
  readonly pid?: number;
}

/** These are fields of a ReportRequest. */
export interface Whereabouts extends Place {
  readonly paneId: string;
  readonly persona: string;
  readonly program: string;
  readonly host: string;
  readonly process: string;
  readonly ancestors: string[];
}

/** Call it while the program still runs, and keep the result: an orphan has other ancestors. */
export function whereaboutsOf(
  { pane, persona }: GivenIdentity,
  { program, cwd, pid }: Sighting,
): Whereabouts {
  const [own = "", ...ancestors] = agentLineage(pid);
  const place = { host: hostName(), process: own, ancestors, ...projectAt(cwd ?? ".", program) };
  return { paneId: pane ?? "", persona: persona ?? "", program, ...place };
}
