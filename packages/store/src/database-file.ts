import { existsSync, renameSync, rmSync } from "node:fs";
import { type FileHandle, open as openFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { flushFile, flushFolder } from "@postroom/shared/flush";
import { followStored } from "./halt.js";
import { type Db, LOCK, openDb } from "./lmdb-file.js";

const CURRENT = "store.mdb";
const NEXT = "store.next.mdb";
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
    const db = this.#openNext();
    let oldFile: FileHandle | undefined;
    let isClosed = false;
    return {
      db,
      install: async () => {
        // Windows renames nothing over a file that is open.
        if (process.platform !== "win32") oldFile = await openFile(current, "r+");
        await db.close();
        isClosed = true;
        await this.#whileClosed(() => {
          renameSync(next, current);
          // If a power cut undid the rename, it would take every later write with it.
          followStored(() => {
            renameSync(next + LOCK, current + LOCK);
            flushFile(current);
            flushFolder(this.#folder);
          });
        });
      },
      close: async () => {
        if (!isClosed) await db.close();
        await free(oldFile);
        if (!existsSync(next)) return;
        const nextFile = await openFile(next, "r+");
        this.#removeNext();
        await free(nextFile);
      },
    };
  }

  /**
   * Windows cannot rename a mapped file, or rename over one. No reader finds the database closed: with no write under
   * way it closes in microtasks, and this turn of the event loop has no others.
   */
  async #whileClosed(step: () => void): Promise<void> {
    await nextTurn();
    await this.#db.close();
    try {
      step();
    } finally {
      this.#db = followStored(() => openDb(join(this.#folder, CURRENT)));
    }
  }

  #openNext(): Db {
    this.#removeNext();
    try {
      return openDb(join(this.#folder, NEXT));
    } catch (error) {
      this.#removeNext();
      throw error;
    }
  }

  #removeNext(): void {
    for (const name of [NEXT, NEXT + LOCK]) rmSync(join(this.#folder, name), { force: true });
  }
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
