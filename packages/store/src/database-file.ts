import { existsSync, renameSync, rmSync } from "node:fs";
import { type FileHandle, open as openFile } from "node:fs/promises";
import { join } from "node:path";
import { open, type RootDatabase } from "lmdb";

export type Db = RootDatabase<Buffer, Buffer>;

const CURRENT = "store.mdb";
const NEXT = "store.next.mdb";
/** LMDB keeps this file beside each database. */
const LOCK = "-lock";
/** A large file is freed in steps of this size, since freeing it whole would hold up other flushes. */
const FREE_BYTES_PER_STEP = 32 * 1024 * 1024;

/** An empty database beside the current one, to be filled and put in its place. */
export interface Replacement {
  readonly db: Db;
  /** Makes it the current one, atomically and for good. No write to either may be under way meanwhile. */
  install(): Promise<void>;
  /** Frees the file that is not the current one: the old if this was installed, and otherwise this. */
  close(): Promise<void>;
}

/** A folder's LMDB file. LMDB never shrinks a file or wipes a free page, so both take a new file. */
export class DatabaseFile {
  readonly #folder: string;
  #db: Db;

  static existsIn(folder: string): boolean {
    return existsSync(join(folder, CURRENT));
  }

  /** The caller holds the folder's lock. */
  constructor(folder: string) {
    this.#folder = folder;
    this.#removeNext();
    this.#db = openDb(join(folder, CURRENT));
  }

  get db(): Db {
    return this.#db;
  }

  /** One at a time. */
  startReplacement(): Replacement {
    const [current, next] = [join(this.#folder, CURRENT), join(this.#folder, NEXT)];
    this.#removeNext();
    const db = openDb(next);
    let spare = db;
    let oldFile: FileHandle | undefined;
    return {
      db,
      install: async () => {
        oldFile = await openFile(current, "r+");
        renameSync(next, current);
        [this.#db, spare] = [db, this.#db];
        renameSync(next + LOCK, current + LOCK);
        const folder = await openFile(this.#folder, "r");
        await folder.sync().finally(() => folder.close());
      },
      close: async () => {
        await spare.close();
        await free(oldFile);
        if (spare !== db) return;
        const nextFile = await openFile(next, "r+");
        this.#removeNext();
        await free(nextFile);
      },
    };
  }

  #removeNext(): void {
    for (const name of [NEXT, NEXT + LOCK]) rmSync(join(this.#folder, name), { force: true });
  }
}

function openDb(path: string): Db {
  return open<Buffer, Buffer>(path, {
    encoding: "binary",
    keyEncoding: "binary",
    overlappingSync: false,
    // Batching by event turn makes a promise of its own, whose failure no caller can catch.
    eventTurnBatching: false,
  });
}

/** Closes a file, and first empties it if it has no name left. A hard link to it may be someone's backup. */
async function free(file: FileHandle | undefined): Promise<void> {
  if (!file) return;
  try {
    const { nlink, size } = await file.stat();
    for (let left = size - FREE_BYTES_PER_STEP; nlink === 0 && left > 0; left -= FREE_BYTES_PER_STEP)
      await file.truncate(left);
  } finally {
    await file.close();
  }
}
