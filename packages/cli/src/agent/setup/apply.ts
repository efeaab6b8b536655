import { messageOf } from "@postroom/shared/text";
import type { Program } from "../hook-entries.js";
import { ClaudeFiles } from "./claude-files.js";
import { CodexFiles } from "./codex-files.js";
import { saveAll } from "./save.js";
import type { Settings } from "./settings.js";
import type { SettingsFile } from "./settings-file.js";
import { UndoNote } from "./undo-note.js";

export interface ChangedFile {
  readonly path: string;
  readonly changes: readonly string[];
}

/** Merges `settings` into a program's own files, or with "undo" takes Postroom's settings out of them. */
export function apply(program: Program, settings: Settings | "undo"): ChangedFile[] {
  return saveAll(editedFiles(program, settings)).map(({ path, changes, content }) => ({
    path,
    changes: content === undefined ? [...changes, "deleted the file"] : changes,
  }));
}

function editedFiles(program: Program, settings: Settings | "undo"): SettingsFile[] {
  try {
    const own = program === "claude" ? new ClaudeFiles() : new CodexFiles();
    const files = [own.serverFile, own.hooksFile];
    const note = new UndoNote(own.folder, files);
    if (settings === "undo") {
      own.undo();
      note.afterUndo();
    } else {
      own.write(settings);
      note.afterWrite();
    }
    return [...files, note];
  } catch (error) {
    throw new Error(`${messageOf(error)}. No file was changed.`, { cause: error });
  }
}
