import { accessSync, constants, mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { flushFolder, flushPathTo } from "@postroom/shared/flush";
import { StartupError } from "@postroom/shared/startup-error";
import { causeOf } from "@postroom/shared/system-error";
import { printable } from "@postroom/shared/text";
import { DatabaseFile } from "./database-file.js";
import { isFull, noSpace } from "./disk-space.js";
import { lockFolder } from "./folder-lock.js";
import { checkFormat, type Format, stampOf } from "./format.js";
import { type Db, flushed } from "./lmdb-file.js";

/** An LMDB database in a folder that this process alone uses. Keys and values are bytes. */
export interface StoreFolder {
  readonly path: string;
  /**
   * Await each write with `flushed`. Keys that start with a zero byte are taken. It is another
   * object once `file` has been replaced.
   */
  readonly db: Db;
  readonly file: DatabaseFile;
  close(): Promise<void>;
}

const STAMP_KEY = Buffer.from([0]);

/**
 * Opens or creates `store_root`. An older stamp is raised to `format` before the caller can write, so that no earlier
 * release opens what this one has changed. Any failure is a StartupError.
 */
export async function openStoreFolder(root: string, format: Format): Promise<StoreFolder> {
  const path = resolve(root);
  const opened: Array<() => Promise<void>> = [];
  const close = async (): Promise<void> => {
    for (const step of opened.toReversed()) await step();
  };
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    accessSync(path, constants.W_OK);
    opened.push(await lockFolder(path));
    const file = new DatabaseFile(path);
    opened.push(() => file.db.close());
    flushFolder(path);
    await raiseStamp(file.db, format, path);
    return {
      path,
      file,
      close,
      get db() {
        return file.db;
      },
    };
  } catch (error) {
    await close();
    if (error instanceof StartupError) throw error;
    throw new StartupError(printable(`cannot use store_root ${path}: ${causeOf(error)}`));
  }
}

/** The stamp of the store in a folder, if there is one. It creates no store, and upgrades none. */
export async function stampIn(root: string, format: Format): Promise<string | undefined> {
  if (!DatabaseFile.existsIn(root)) return undefined;
  const unlock = await lockFolder(root);
  try {
    const { db } = new DatabaseFile(root);
    const stamp = db.get(STAMP_KEY)?.toString();
    await db.close();
    if (stamp !== undefined) checkFormat(format, stamp, `store_root ${root}`);
    return stamp;
  } finally {
    await unlock();
  }
}

async function raiseStamp(db: Db, format: Format, path: string): Promise<void> {
  const found = db.get(STAMP_KEY)?.toString();
  if (found === stampOf(format)) return;
  // Or a power cut could take the whole of a new store.
  if (found === undefined) flushPathTo(path);
  else checkFormat(format, found, `store_root ${path}`);
  // Earlier releases refuse a raised stamp, so an upgrade is not begun where it could not end.
  if (isFull(path)) throw noSpace();
  await flushed(db, db.put(STAMP_KEY, Buffer.from(stampOf(format))));
  db.resetReadTxn();
}
