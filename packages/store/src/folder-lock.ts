import { join } from "node:path";
import { StartupError } from "@postroom/shared/startup-error";
import { printable } from "@postroom/shared/text";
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
  const reader = lock.useReadTransaction();
  const unlock = (): Promise<void> => {
    reader.done();
    return lock.close();
  };
  lock.readerCheck();
  const owners = [...lock.readerList().matchAll(/^\s*(\d+)\s/gm)].map(([, pid]) => Number(pid));
  if (owners.length > 1) {
    await unlock();
    const owner = owners.find((pid) => pid !== process.pid) ?? process.pid;
    throw new StartupError(printable(`store_root ${path} is in use by process ${owner}`));
  }
  return unlock;
}
