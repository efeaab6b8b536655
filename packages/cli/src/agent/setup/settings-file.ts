import { lstatSync, readFileSync } from "node:fs";
import { causeOf } from "@postroom/shared/system-error";

const BOM = "\ufeff";

/** A file of an agent program's, edited in memory so that all that is not edited keeps its bytes. */
export class SettingsFile {
  readonly path: string;
  /** As it was read. Undefined if there was no file. */
  readonly original: string | undefined;
  /** Without its byte order mark. Undefined for no file. */
  text: string | undefined;
  /** What the edits did, in words for the user. */
  readonly changes: string[] = [];

  constructor(path: string) {
    this.path = path;
    this.original = readText(path);
    this.text = this.original?.slice(this.hasBom ? 1 : 0);
  }

  get hasBom(): boolean {
    return this.original?.startsWith(BOM) ?? false;
  }

  /** What is to be on disk. */
  get content(): string | undefined {
    return this.hasBom && this.text !== undefined ? BOM + this.text : this.text;
  }

  get lineEnd(): string {
    return /\r?\n/.exec(this.text ?? "")?.[0] ?? "\n";
  }

  problem(cause: string): Error {
    return new Error(`${this.path}: ${cause}`);
  }

  protected splice(start: number, end: number, inserted = ""): void {
    const text = this.text ?? "";
    this.text = text.slice(0, start) + inserted + text.slice(end);
  }
}

export function readText(path: string): string | undefined {
  try {
    if (!lstatSync(path, { throwIfNoEntry: false })) return undefined;
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch (error) {
    if (error instanceof TypeError) throw new Error(`${path}: it is not UTF-8 text`);
    const isDangling = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw new Error(`${path}: ${isDangling ? "it is a link to a file that does not exist" : causeOf(error)}`);
  }
}
