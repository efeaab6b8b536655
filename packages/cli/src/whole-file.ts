import { randomUUID } from "node:crypto";
import { open, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

/** Puts a file at `path` only once all of it is on disk. After a failure, what was there is untouched. */
export async function writeWholeFile(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  // A device or a named pipe must be written to, not replaced.
  if (existing && !existing.isFile()) return writeFile(path, chunks);

  const target = existing ? await realpath(path) : path;
  const folder = await open(dirname(target));
  const partial = join(dirname(target), `postroom-${randomUUID()}.partial`);
  try {
    await writeFile(partial, chunks, { flag: "wx", mode: 0o600, flush: true });
    await rename(partial, target);
    if (process.platform !== "win32") await folder.sync();
  } finally {
    await rm(partial, { force: true });
    await folder.close();
  }
}
