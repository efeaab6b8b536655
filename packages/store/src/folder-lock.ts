import { join } from "node:path";
import { StartupError } from "@postroom/shared/startup-error";
import { printable } from "@postroom/shared/text";
import type { Transaction } from "lmdb";
import { openDb } from "./lmdb-file.js";

/**
 * Makes this process the only user of a folder, and returns the function that gives it up.
 *
 * Node has no file locks, but LMDB holds one for each process that reads a database, and the kernel
 * drops it when the process dies. So the owner keeps a read open on an empty database, and any other
 * reader that is listed once the dead ones are cleared is a live owner.
 */
export async function lockFolder(path: string): Promise<() => Promise<void>> {
  const lock = openDb(join(path, "owner.mdb"));
  const inUse = (owner: string): StartupError =>
    new StartupError(printable(`store_root ${path} is in use by process ${owner}`));
  let reader: Transaction;
  try {
    reader = lock.useReadTransaction();
  } catch {
    // LMDB's lock is on the process id, so it gives no read to a second process with the owner's id.
    await lock.close();
    throw inUse(`${process.pid} of another container, or its owner.mdb cannot be read`);
  }
  const unlock = (): Promise<void> => {
    reader.done();
    return lock.close();
  };
  lock.readerCheck();
  const owners = [...lock.readerList().matchAll(/^\s*(\d+)\s/gm)].map(([, pid]) => Number(pid));
  if (owners.length > 1) {
    await unlock();
    const owner = owners.find((pid) => pid !== process.pid) ?? process.pid;
    throw inUse(`${owner}`);
  }
  return unlock;
}
