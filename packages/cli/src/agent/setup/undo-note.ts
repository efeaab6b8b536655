import { lstatSync } from "node:fs";
import { basename, join } from "node:path";
import { quote } from "@postroom/shared/text";
import { JsonFile } from "./json-file.js";
import type { SettingsFile } from "./settings-file.js";
import { fieldsOf } from "./values.js";

const FORMAT = "postroom-undo/1";

/**
 * Undoing removes each file, object and list that it leaves empty. This note names those that were there, and
 * empty, before Postroom's settings went in, so that they stay. It exists only if there are any.
 */
export class UndoNote extends JsonFile {
  readonly #files: readonly SettingsFile[];

  constructor(folder: string, files: readonly SettingsFile[]) {
    super(join(folder, "postroom-undo.json"));
    const format = String(this.get(["format"]) ?? FORMAT);
    if (format !== FORMAT)
      throw this.problem(
        `it has the format ${quote(format)}, but this release reads ${FORMAT}; upgrade postroom`,
      );
    this.#files = files;
    for (const file of files) {
      if (!(file instanceof JsonFile)) continue;
      for (const [path, text] of Object.entries(fieldsOf(this.get([basename(file.path), "empties"]))))
        if (typeof text === "string" && /^(\{\s*\}|\[\s*\])$/.test(text)) file.empties[path] = text;
    }
  }

  afterWrite(): void {
    for (const file of this.#files) {
      const name = basename(file.path);
      if (file.original?.trim() === "") this.set([name, "wasBlank"], true);
      if (file instanceof JsonFile && Object.keys(file.empties).length > 0)
        this.set([name, "empties"], file.empties);
    }
    if (this.content === this.original) return;
    this.set(["format"], FORMAT);
    this.changes.push("noted what was empty, for --undo");
  }

  afterUndo(): void {
    for (const file of this.#files) {
      const isEmptied = file.content !== file.original && file.text?.trim() === "";
      if (!isEmptied || this.get([basename(file.path), "wasBlank"])) continue;
      if (!lstatSync(file.path).isSymbolicLink()) file.text = undefined;
      else if (file instanceof JsonFile) file.set([], {});
    }
    this.text = undefined;
  }
}
