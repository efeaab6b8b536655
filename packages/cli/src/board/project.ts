// The project that a command works in, and the one spelling of a file in it.

import { existsSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import { misspellingOf } from "@postroom/client/agent/misspelling";
import {
  type Place,
  PROJECT_VARIABLE,
  type ProjectFile,
  projectAt,
  projectFileOf,
} from "@postroom/client/agent/project";
import { quote } from "@postroom/shared/text";
import { Option } from "commander";

export interface ProjectFlags {
  readonly project?: string;
}

export interface Project extends Place {
  /** What a relative path on the command line starts from. */
  readonly cwd: string;
}

/** No project is spelt so, which lets any other text name one exactly. */
const FOLDER = /^\.\.?([\\/]|$)|.[\\/]$/;
const PATH_SHAPED = /^\.\.?[\\/]|[\\/]$|^[^\s:]*\.[a-z]\w*$/i;

export const PROJECT_HELP = `
Tasks and claims belong to a project: --project, or else ${PROJECT_VARIABLE}, or else the path of the current
folder's repository, which all its worktrees share. Outside git it is the folder, so scripts in different
folders must name one. --project "" is the project of clients that give none.`;

export function projectOption(): Option {
  return new Option(
    "--project <name>",
    `a project's name, or a folder such as ../shop (default: ${PROJECT_VARIABLE}, or the current folder's)`,
  );
}

export function projectOf({ project: given }: ProjectFlags = {}): Project {
  const cwd = process.cwd();
  const here = { ...projectAt(cwd), cwd };
  if (given === undefined) return here;
  const isFolder = FOLDER.test(given) && existsSync(given);
  const project = isFolder ? (projectFileOf(given, cwd, here) ?? projectAt(given)).project : given;
  const isElsewhere = project !== here.project && isAbsolute(project) && existsSync(project);
  return isElsewhere ? { project, folder: project, cwd: project } : { ...here, project };
}

export function projectLabel(project: string): string {
  return project || '""';
}

export function fileAt(home: Project, path: string, from = home.cwd): ProjectFile {
  const file = projectFileOf(path.trim(), from, home);
  if (file) return file;
  throw new Error(`${quote(path)} is no path in the project ${projectLabel(home.project)}`);
}

/** Throws if `path` would protect nothing as it is spelt. */
export function checkSpelling(home: Project, path: string, { from = home.cwd, isName = false } = {}): void {
  const problem = misspellingOf(path, from, home, isName);
  if (problem) throw new Error(problem);
}

/** The file that a claim's name stands for: one that exists, or a new one if the name is plainly a path. */
export function fileCalled(home: Project, name: string): ProjectFile | undefined {
  const path = resolve(home.cwd, name.trim());
  const isInFolder = /[\\/]/.test(name) && existsSync(dirname(path));
  const isPath = existsSync(path) || isInFolder || PATH_SHAPED.test(name.trim());
  return isPath ? projectFileOf(name.trim(), home.cwd, home) : undefined;
}
