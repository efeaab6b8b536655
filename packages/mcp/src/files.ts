// The paths that a model gives, as the files of a project that the board and the hook know them by.

import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { misspellingOf } from "@postroom/client/agent/misspelling";
import { type Place, type ProjectFile, projectFileOf } from "@postroom/client/agent/project";
import { andMore, linesWithin, quotePhrase } from "@postroom/client/agent/quoting";
import { ToolError } from "./problems.js";

export const PATH_CHARS_MAX = 200;
const PATHS_BYTES_MAX = 700;
/** One word with a slash or an extension, and no URL. */
const PATH_SHAPE = /^(?!\w+:\/\/)\S*([\\/]\S*|\.\p{L}[\p{L}\d]*)$/u;
/** The board refuses other patterns, but would take this one for a file's name. */
const BRACES = /\{[^{}]*,[^{}]*\}/;

/**
 * The hook checks edits in the project that the board has for the pane. That is not this server's own if it serves
 * conversations in several folders.
 */
export function placeOf(own: Place, panesProject: string | undefined): Place {
  if (!panesProject || panesProject === own.project) return { folder: own.folder, project: own.project };
  const isFolder = isAbsolute(panesProject) && existsSync(panesProject);
  return { folder: isFolder ? panesProject : own.folder, project: panesProject };
}

/** A tool error if `path` is in no project. */
export function fileOf(path: string, place: Place): ProjectFile {
  const file = projectFileOf(path, baseOf(path, place), place);
  if (file && (!BRACES.test(path) || exists(path, place))) return file;
  const problem = file
    ? "is a pattern. Name the files, or their folder"
    : `is not in your project. Give a path from its root, ${quotePath(place.folder)}`;
  throw new ToolError(`${quotePath(path)} ${problem}.`);
}

/** A tool error if `path` would protect nothing as it is spelt. */
export function checkSpelling(path: string, place: Place, isName = false): void {
  const problem = misspellingOf(path, baseOf(path, place), place, isName);
  if (problem) throw new ToolError(problem);
}

/** Whether a claim's name stands for a file. A plain word does if `mayBeWord`, and there is such a file or folder. */
export function isPath(name: string, place: Place, mayBeWord: boolean): boolean {
  if (!projectFileOf(name, baseOf(name, place), place)) return false;
  return PATH_SHAPE.test(name) || (mayBeWord && exists(name, place));
}

export function quotePath(path: string): string {
  return quotePhrase(path, PATH_CHARS_MAX);
}

/** The first few, and how many more there are. */
export function quotePaths(paths: readonly string[]): string {
  return andMore(linesWithin(paths, quotePath, PATHS_BYTES_MAX), paths.length);
}

/** The worktree's root, unless the agent was started below that and the file is only found from there. */
function baseOf(path: string, place: Place): string {
  const isFromStart =
    !existsSync(resolve(place.folder, path)) &&
    existsSync(path) &&
    projectFileOf(".", ".", place)?.project === place.project;
  return isFromStart ? "." : place.folder;
}

function exists(path: string, place: Place): boolean {
  return existsSync(resolve(baseOf(path, place), path));
}
