import { readFileSync } from "node:fs";
import { StartupError } from "../startup-error.js";
import { problemOf } from "../system-error.js";

/** Reads the file that a conf row names. */
export function readRowFile(row: string, file: string): Buffer {
  return usable(row, () => readFileSync(file));
}

/** Runs a step that loads what some rows name. If it fails, the start is refused under their names. */
export function usable<T>(rows: string, load: () => T): T {
  try {
    return load();
  } catch (error) {
    throw new StartupError(`cannot use ${rows}: ${problemOf(error)}`);
  }
}
