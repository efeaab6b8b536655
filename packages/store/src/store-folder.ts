import { accessSync, constants, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf, printable } from "@postroom/shared/text";
import { open, type RootDatabase } from "lmdb";
import { checkFormat, type Format, stampOf } from "./format.js";

/** An LMDB database in a folder that this process alone uses. Keys and values are bytes. */
export interface StoreFolder {
  readonly path: string;
  /** A write's promise resolves only after the flush. The key of one zero byte is taken. */
  readonly db: RootDatabase<Buffer, Buffer>;
  close(): Promise<void>;
}

const FORMAT_KEY = Buffer.from([0]);

/** Opens or creates `store_root`. Any failure is a StartupError. */
export async function openStoreFolder(root: string, format: Format): Promise<StoreFolder> {
  const path = resolve(root);
  const opened: Array<() => Promise<void>> = [];
  const close = async (): Promise<void> => {
    for (const step of opened.toReversed()) await step();
  };
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    accessSync(path, constants.W_OK);
    opened.push(await claim(path));
    const db = open<Buffer, Buffer>(join(path, "store.mdb"), {
      encoding: "binary",
      keyEncoding: "binary",
      overlappingSync: false,
      // Batching by event turn makes a promise of its own, whose failure no caller can catch.
      eventTurnBatching: false,
    });
    opened.push(() => db.close());
    const stamp = db.get(FORMAT_KEY)?.toString();
    if (stamp === undefined) db.putSync(FORMAT_KEY, Buffer.from(stampOf(format)));
    else checkFormat(format, stamp, `store_root ${path}`);
    return { path, db, close };
  } catch (error) {
    await close();
    if (error instanceof StartupError) throw error;
    throw new StartupError(printable(`cannot use store_root ${path}: ${messageOf(error)}`));
  }
}

/**
 * Node has no file locks, but LMDB's table of readers is backed by them: the kernel drops a dead
 * process's lock, so a reader that is still listed after a check is a live owner.
 */
async function claim(path: string): Promise<() => Promise<void>> {
  const lock = open(join(path, "owner.mdb"), {});
  const reader = lock.useReadTransaction();
  const release = (): Promise<void> => {
    reader.done();
    return lock.close();
  };
  lock.readerCheck();
  const owners = [...lock.readerList().matchAll(/^\s*(\d+)\s/gm)].map(([, pid]) => Number(pid));
  if (owners.length > 1) {
    await release();
    const owner = owners.find((pid) => pid !== process.pid) ?? process.pid;
    throw new StartupError(printable(`store_root ${path} is in use by process ${owner}`));
  }
  return release;
}

/** Awaits an LMDB write. Its own error says only that a commit failed; this throws the cause. */
export async function committed<T>(write: Promise<T>): Promise<T> {
  try {
    return await write;
  } catch (error) {
    await (error as { commitError?: Promise<never> }).commitError;
    throw error;
  }
}
