import { randomUUID } from "node:crypto";
import { appendFileSync, closeSync, fsyncSync, mkdirSync, openSync, renameSync } from "node:fs";
import { mkdir, readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { flushFolder, flushPathTo } from "@postroom/shared/flush";
import { quote } from "@postroom/shared/text";
import { type Entry, type Heading, ManifestLines, type StoredFile } from "./manifest.js";
import { pathFor, storeFile } from "./stored-file.js";

const MANIFEST = "manifest.jsonl";
/** The manifest's name until all else is on disk. Each run has its own, so none can finish another's. */
const UNFINISHED = /^manifest-[\da-f-]{36}\.partial$/;
const KINDS = ["rooms", "groups"] as const;
/** What a system puts into an empty folder or on an empty disk. */
const LITTER = ["lost+found", ".DS_Store"];

type Kind = (typeof KINDS)[number];

/** Gives the path of a finished backup's manifest. */
export async function findManifest(dir: string): Promise<string> {
  const names = await readdir(dir);
  if (names.includes(MANIFEST)) return join(dir, MANIFEST);
  if (names.some((name) => UNFINISHED.test(name)))
    throw new Error(`the backup in ${dir} was never finished, so it has no ${MANIFEST}; make it again`);
  throw new Error(`${dir} holds no backup: ${MANIFEST} is missing`);
}

/** The folder of a backup that is being made. */
export class NewFolder {
  readonly #dir: string;
  readonly #unfinished: string;
  readonly #manifest: number;
  readonly #lines = new ManifestLines();
  readonly #subfolders = new Set<string>();
  readonly #fileCounts = { rooms: 0, groups: 0 };

  /** Takes a folder that is absent or empty, or that holds an unfinished backup, which it clears away. */
  static async start(dir: string, heading: Heading): Promise<NewFolder> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const names = (await readdir(dir)).filter((name) => !LITTER.includes(name));
    if (names.includes(MANIFEST))
      throw new Error(`${dir} already holds a backup; give a new or empty folder`);
    const unfinished = names.filter((name) => UNFINISHED.test(name));
    const leftOver: readonly string[] = unfinished.length > 0 ? [...unfinished, ...KINDS] : [];
    const other = names.find((name) => !leftOver.includes(name));
    if (other) throw new Error(`${dir} already holds ${quote(other)}; give a new or empty folder`);
    // The new manifest comes first, so that the folder is known for an unfinished backup after any kill.
    const folder = new NewFolder(dir, heading);
    for (const name of leftOver) await rm(join(dir, name), { recursive: true, force: true });
    return folder;
  }

  private constructor(dir: string, heading: Heading) {
    this.#dir = dir;
    this.#unfinished = join(dir, `manifest-${randomUUID()}.partial`);
    this.#manifest = openSync(this.#unfinished, "wx", 0o600);
    appendFileSync(this.#manifest, this.#lines.heading(heading));
  }

  store(kind: Kind, name: string, chunks: AsyncIterable<Buffer | string>): Promise<StoredFile> {
    const path = pathFor(kind, this.#fileCounts[kind]++, name);
    const subfolder = join(this.#dir, dirname(path));
    if (!this.#subfolders.has(subfolder)) {
      mkdirSync(subfolder, { recursive: true, mode: 0o700 });
      this.#subfolders.add(subfolder).add(dirname(subfolder));
    }
    return storeFile(this.#dir, path, chunks);
  }

  list(entry: Entry): void {
    appendFileSync(this.#manifest, this.#lines.entry(entry));
  }

  finish(): void {
    appendFileSync(this.#manifest, this.#lines.ending(Date.now()));
    fsyncSync(this.#manifest);
    closeSync(this.#manifest);
    for (const folder of [...this.#subfolders, this.#dir]) flushFolder(folder);
    renameSync(this.#unfinished, join(this.#dir, MANIFEST));
    flushPathTo(join(this.#dir, MANIFEST));
  }
}
