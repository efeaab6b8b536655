import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { flushFolder } from "@postroom/shared/flush";
import { causeOf } from "@postroom/shared/system-error";
import { readText, type SettingsFile } from "./settings-file.js";

interface Staged {
  readonly file: SettingsFile;
  /** The file itself, if its path is a link. */
  readonly target: string;
  readonly partial: string;
}

/**
 * Saves the files that have changed, and gives them. All are written in full beside their places before the
 * first is renamed, so that a full disk or a missing right changes none.
 */
export function saveAll(files: readonly SettingsFile[]): SettingsFile[] {
  const changed = files.filter(({ content, original }) => content !== original);
  const staged = changed.map((file): Staged => {
    const target = file.original === undefined ? file.path : fs.realpathSync(file.path);
    return { file, target, partial: join(dirname(target), `postroom-${randomUUID()}.partial`) };
  });
  try {
    for (const each of staged) stage(each);
    for (const file of changed)
      if (readText(file.path) !== file.original)
        throw file.problem("another program changed it just now, so try again");
  } catch (error) {
    for (const { partial } of staged) if (fs.existsSync(partial)) fs.rmSync(partial);
    throw error;
  }
  for (const { file, target, partial } of staged) {
    if (file.content === undefined) fs.rmSync(target);
    else fs.renameSync(partial, target);
    flushFolder(dirname(target));
  }
  return changed;
}

function stage({ file, target, partial }: Staged): void {
  try {
    fs.mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    fs.accessSync(dirname(target), fs.constants.R_OK | fs.constants.W_OK);
    const existing = fs.statSync(target, { throwIfNoEntry: false });
    if (existing) fs.accessSync(target, fs.constants.W_OK);
    if (file.content === undefined) return;
    fs.writeFileSync(partial, file.content, { flag: "wx", mode: 0o600, flush: true });
    if (!existing) return;
    fs.chownSync(partial, existing.uid, existing.gid);
    fs.chmodSync(partial, existing.mode);
  } catch (error) {
    throw file.problem(`it cannot be written: ${causeOf(error)}`);
  }
}
