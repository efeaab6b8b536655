import { closeSync, fsyncSync, openSync } from "node:fs";

/** Windows flushes only a file that is open for writing. */
export function flushFile(path: string): void {
  flush(path, "r+");
}

/** Makes a folder's new, renamed and removed names durable. Windows has no such call, and NTFS logs them itself. */
export function flushFolder(path: string): void {
  if (process.platform !== "win32") flush(path, "r");
}

function flush(path: string, flags: string): void {
  const fd = openSync(path, flags);
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}
