// Which project a folder or a file is in. The board cannot tell, since it does not see the disk.

import { existsSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

/** Names the project in place of its path, so that clones on several machines are one project. */
export const PROJECT_VARIABLE = "POSTROOM_PROJECT";

export interface Place {
  /** The root of the worktree, which stays the same when an agent changes directory. */
  readonly folder: string;
  /** The same for all worktrees of a repository. Outside git it is the folder. */
  readonly project: string;
}

export interface ProjectFile {
  readonly project: string;
  /** From the root of its worktree, with "/" between folders. The root itself is ".". */
  readonly path: string;
}

/** Linux's limits on a path. */
const PATH_CHARS_MAX = 4096;
const LINKS_MAX = 40;

/** `program` is "claude" if the caller knows that Claude Code started it. */
export function projectAt(cwd: string, program = ""): Place {
  const folder = folderOf(program, real(resolve(cwd)));
  return { folder, project: process.env[PROJECT_VARIABLE]?.trim() || repositoryOf(folder) };
}

/**
 * Where a write to `path` would land, whether or not the file exists. `home` is the caller's own place, and a
 * submodule is another repository. Undefined if `path` is blank, too long for a file, or outside both git and `home`.
 */
export function projectFileOf(path: string, cwd: string, home: Place): ProjectFile | undefined {
  if (path.trim() === "" || path.length > PATH_CHARS_MAX) return undefined;
  const file = real(resolve(cwd, path));
  const homeFolder = real(resolve(home.folder));
  const root = worktreeOf(file) ?? homeFolder;
  const parts = relative(root, file).split(sep);
  if (parts[0] === ".." || isAbsolute(parts.join(sep))) return undefined;
  const repository = repositoryOf(root);
  return {
    project: repository === repositoryOf(homeFolder) ? home.project : repository,
    path: parts.join("/") || ".",
  };
}

function folderOf(program: string, cwd: string): string {
  const named = process.env.CLAUDE_PROJECT_DIR && real(resolve(process.env.CLAUDE_PROJECT_DIR));
  if (named && program === "claude") return worktreeOf(named) ?? named;
  // Any other program may have inherited the variable from a session that has nothing to do with it.
  return worktreeOf(cwd) ?? (named && cwd.startsWith(named + sep) ? named : cwd);
}

function worktreeOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === dirname(folder) ? undefined : worktreeOf(dirname(folder));
}

/** A linked worktree's ".git" is a file, which leads to the repository that all of them share. */
function repositoryOf(folder: string): string {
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

/** An absolute path without symbolic links. Its end need not exist, nor need the target of a link. */
function real(path: string, linksLeft = LINKS_MAX): string {
  if (existsSync(path)) return realpathSync.native(path);
  if (path === dirname(path)) return path;
  const own = join(real(dirname(path), linksLeft), basename(path));
  try {
    return linksLeft > 0 ? real(resolve(dirname(own), readlinkSync(own)), linksLeft - 1) : own;
  } catch {
    // It is not a link.
    return own;
  }
}
