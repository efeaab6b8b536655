// Paths that the board would accept, and that would protect no file that is meant.

import { existsSync } from "node:fs";
import { basename, relative, resolve } from "node:path";
import type { Place } from "./project.js";
import { andMore, linesWithin, quotePhrase } from "./quoting.js";

/** Linux's limit. */
const PATH_CHARS_MAX = 4096;
const SHOWN_CHARS_MAX = 200;
const SHOWN_BYTES_MAX = 700;
/** Not one in brackets, or between line numbers. */
const SEPARATOR = /[,;](?![^(){}]*[)}]|[\d\s-]+(?:,|$))|(?<=\.[a-z]\w*)\s+(?=[\w.-]+\/)/i;
/** Lines, a symbol or a remark after a path. */
export const EXTRAS = /(?:\s+\([^()]*\)|(?<=\.[a-z]\w*)(?:\([^()]*\)|[:#][^/]*)|(?::|#L)\d[\dL:,-]*)$/i;
const QUOTED = /^["'`](.+?)["'`]?$/;
const FILE_SHAPE = /^[^\s:]*\.[a-z]\w*$/i;

/**
 * Why a path from `cwd` cannot be meant as it stands, with its right spelling. Whatever part of it exists is right.
 * If it `isName`, as "db:5432" may be, it counts only when it is plainly about a file.
 */
export function misspellingOf(given: string, cwd: string, home: Place, isName = false): string | undefined {
  const exists = (path: string): boolean => existsSync(resolve(cwd, path));
  if (given.length > PATH_CHARS_MAX || exists(given.trim())) return undefined;
  const path = given.trim().replaceAll("\\", "/");
  const found = [...path.matchAll(/\/|$/g)].findLast(({ index }) => exists(path.slice(0, index)));
  const start = path.slice(0, found ? found.index + 1 : 0);
  const bare = path
    .slice(start.length)
    .split(SEPARATOR)
    .map((part, place) => (place === 0 ? start : "") + part.replace(EXTRAS, "").trim().replace(QUOTED, "$1"))
    .filter((part) => part !== "");
  const meant = bare.map((part) => withoutOwnFolder(part, cwd, home));
  const [first = "", second] = meant;
  const isFile = FILE_SHAPE.test(first) && (first.includes("/") || exists(first));
  if (first === "" || first === path || (isName && !isFile)) return undefined;

  const quote = (text: string): string => quotePhrase(text, SHOWN_CHARS_MAX);
  const paths = andMore(linesWithin(meant, quote, SHOWN_BYTES_MAX), meant.length);
  const advice = second ? `${paths} as separate paths` : paths;
  return `${quote(given)} does not exist, and would protect nothing. Give ${advice}, or create it first if it is meant.`;
}

/** For a path that starts with the name of the repository's folder, or of the worktree's. */
function withoutOwnFolder(path: string, cwd: string, { folder, project }: Place): string {
  const [top = "", ...rest] = path.replace(/^\.\//, "").split("/");
  const isOwn = [folder, project].some((own) => basename(own).toLowerCase() === top.toLowerCase());
  if (!isOwn || [cwd, folder].some((base) => existsSync(resolve(base, top)))) return path;
  return relative(cwd, resolve(folder, ...rest)) || ".";
}
