import { closeSync, fsyncSync, openSync } from "node:fs";
import { dirname, resolve } from "node:path";

/** The errors of a folder that this user may not read, or whose file system has nothing to flush. */
const NOT_OURS = ["EACCES", "EPERM", "EROFS", "EINVAL", "ENOTSUP", "ENOSYS"];

/** Windows flushes only a file that is open for writing. */
export function flushFile(path: string): void {
  flush(path, "r+");
}

/** Makes a folder's new, renamed and removed names durable. Windows has no such call, and NTFS logs them itself. */
export function flushFolder(path: string): void {
  if (process.platform !== "win32") flush(path, "r");
}

/** Makes durable each name on the way to `path`. Any may be new, even one that was there when this process began. */
export function flushPathTo(path: string): void {
  for (let child = resolve(path); dirname(child) !== child; child = dirname(child)) {
    try {
      flushFolder(dirname(child));
    } catch (error) {
      if (!NOT_OURS.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }
}

function flush(path: string, flags: string): void {
  const fd = openSync(path, flags);
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}
