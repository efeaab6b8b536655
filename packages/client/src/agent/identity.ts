// What a hook or an MCP server tells the board of where it runs. The board decides which pane that is.

import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { agentLineage, hostName } from "./agent-process.js";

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
export interface Whereabouts {
  readonly paneId: string;
  readonly persona: string;
  readonly program: string;
  readonly host: string;
  readonly process: string;
  readonly ancestors: string[];
  readonly folder: string;
  readonly project: string;
}

/** Call it while the program still runs, and keep the result: an orphan has other ancestors. */
export function whereaboutsOf(
  { pane, persona }: GivenIdentity,
  { program, cwd, pid }: Sighting,
): Whereabouts {
  const [own = "", ...ancestors] = agentLineage(pid);
  const folder = folderOf(program, real(cwd ?? "."));
  const place = { host: hostName(), process: own, ancestors, folder, project: projectOf(folder) };
  return { paneId: pane ?? "", persona: persona ?? "", program, ...place };
}

/** The root of the worktree, which stays the same when the agent changes directory. */
function folderOf(program: string, cwd: string): string {
  const named = process.env.CLAUDE_PROJECT_DIR && real(process.env.CLAUDE_PROJECT_DIR);
  if (named && program === "claude") return worktreeOf(named) ?? named;
  // Any other program may have inherited the variable from a session that has nothing to do with it.
  return worktreeOf(cwd) ?? (named && cwd.startsWith(named + sep) ? named : cwd);
}

function worktreeOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === dirname(folder) ? undefined : worktreeOf(dirname(folder));
}

/** A linked worktree's ".git" is a file, which leads to the repository that all of them share. */
function projectOf(folder: string): string {
  try {
    const link = join(folder, ".git");
    if (!statSync(link).isFile()) return folder;
    const own = resolve(folder, readFileSync(link, "utf8").replace("gitdir:", "").trim());
    const shared = real(resolve(own, readFileSync(join(own, "commondir"), "utf8").trim()));
    return basename(shared) === ".git" ? dirname(shared) : shared;
  } catch {
    // It is outside git, or is a submodule.
    return folder;
  }
}

function real(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : resolve(path);
}
