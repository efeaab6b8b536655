import { randomUUID } from "node:crypto";
import { access, constants, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { flushFolder } from "@postroom/shared/flush";

/** Puts a file at `path` only once all of it is on disk. After a failure, what was there is untouched. */
export async function writeWholeFile(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  // A device or a named pipe must be written to, not replaced.
  if (existing && !existing.isFile()) return writeFile(path, chunks);

  const target = existing ? await realpath(path) : path;
  // The flush of the folder needs this right, and comes too late to fail.
  await access(dirname(target), constants.R_OK);
  const partial = join(dirname(target), `postroom-${randomUUID()}.partial`);
  try {
    await writeFile(partial, chunks, { flag: "wx", mode: 0o600, flush: true });
    await rename(partial, target);
    flushFolder(dirname(target));
  } finally {
    await rm(partial, { force: true });
  }
}
