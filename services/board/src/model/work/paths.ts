// The one spelling of a path in a project.

import { posix } from "node:path";
import { fold } from "@postroom/shared/fold";

export const ROOT = ".";

/** Without "." and "..", and relative if it is in the project. Its letter case is kept, to be shown. */
export function normalPath(project: string, text: string): string {
  const [root, path] = [tidy(project), tidy(text)];
  if (!isAbsolute(path) || !isAbsolute(root)) return path;
  const [folders, parts] = [root.split("/").filter(Boolean), path.split("/").filter(Boolean)];
  const isInside = folders.every((folder, depth) => fold(folder) === fold(parts[depth] ?? ""));
  return isInside ? parts.slice(folders.length).join("/") || ROOT : path;
}

/** For a normal path. */
export function isInProject(path: string): boolean {
  return !isAbsolute(path) && path !== ".." && !path.startsWith("../");
}

/** The same for all spellings of a normal path. Case is left out, since the disks of macOS and Windows ignore it. */
export function pathKey(project: string, path: string): string {
  return `${project.length} ${project}${path === ROOT ? "" : `/${fold(path)}`}`;
}

/** The keys of the folders above a normal path, the project's root included. */
export function keysAbove(project: string, path: string): string[] {
  if (path === ROOT || !isInProject(path)) return [];
  const key = pathKey(project, path);
  const keys: string[] = [];
  for (let end = pathKey(project, ROOT).length; end >= 0; end = key.indexOf("/", end + 1))
    keys.push(key.slice(0, end));
  return keys;
}

/** Whether `path` is `folder`, or is under it. Both are normal. */
export function covers(folder: string, path: string): boolean {
  return folder === ROOT ? isInProject(path) : `${fold(path)}/`.startsWith(`${fold(folder)}/`);
}

function tidy(path: string): string {
  return posix.normalize(path.replaceAll("\\", "/")).replace(/(?<=.)\/$/, "");
}

function isAbsolute(path: string): boolean {
  return /^([a-z]:)?\//i.test(path);
}

/** Normal paths in order, without repeats and without those that another covers. */
export function outermost(paths: readonly string[]): string[] {
  const byKey = new Map(paths.toReversed().map((path) => [pathKey("", path), path]));
  return [...byKey.values()].filter((path) => !keysAbove("", path).some((key) => byKey.has(key))).sort();
}
