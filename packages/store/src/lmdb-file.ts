import { appendFileSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { open, type RootDatabase } from "lmdb";
import { isFull, noSpace } from "./disk-space.js";
import { halt } from "./halt.js";

export type Db = RootDatabase<Buffer, Buffer>;

/** What `lmdb` has and does not declare. */
interface Undeclared {
  readonly path: string;
  sync(done: (error?: Error) => void): void;
}

/** LMDB keeps a file of this ending beside each database. */
export const LOCK = "-lock";
export const KEY_BYTES_MAX = 1978;
/**
 * Only address space, except on Windows. A map that is outgrown stays beside the next one, and its pages then count
 * twice in the process's memory.
 */
const MAP_BYTES = 2 ** 30;
/** More than LMDB would make it. */
const LOCK_BYTES = 16 * 1024;
/** No lock file that LMDB has opened is smaller. */
const USED_LOCK_BYTES_MIN = 4096;
/** LMDB failed to write a commit's last page, and refuses all use of the database from then on. */
const MDB_PANIC = -30795;
const OPTIONS = {
  encoding: "binary",
  keyEncoding: "binary",
  overlappingSync: false,
  // Batching by event turn makes a promise of its own, whose failure no caller can catch.
  eventTurnBatching: false,
  // A folder that the operator made may be open to all.
  permissionsMode: 0o600,
} as const;

/** Opens or creates a database. On a full disk it opens one that exists, and otherwise throws. */
export function openDb(path: string): Db {
  const isNew = !statSync(path, { throwIfNoEntry: false })?.size;
  const lock = statSync(path + LOCK, { throwIfNoEntry: false });
  if ((isNew || !lock?.blocks) && isFull(dirname(path))) throw noSpace();
  // LMDB would make this file sparse and write to it through a map, where a lack of space is SIGBUS. One that is in
  // use must not be touched, since closing it would drop this process's locks on it.
  if ((lock?.size ?? 0) < USED_LOCK_BYTES_MIN)
    appendFileSync(path + LOCK, Buffer.alloc(LOCK_BYTES), { mode: OPTIONS.permissionsMode });
  try {
    return open<Buffer, Buffer>(
      path,
      process.platform === "win32" ? OPTIONS : { ...OPTIONS, mapSize: MAP_BYTES },
    );
  } catch (error) {
    // LMDB never opens a file whose first pages were cut short.
    if (isNew) rmSync(path, { force: true });
    throw error;
  }
}

/** Awaits a write to `db` until it would outlast a power cut. If this throws, nothing was stored. */
export async function flushed<T>(db: Db, write: Promise<T>): Promise<T> {
  const { path, sync } = db as Db & Undeclared;
  const result = await write.catch(async (error: { commitError?: Promise<never> }) => {
    if (!error.commitError) throw error;
    // Its own error says only that a commit failed.
    const cause: unknown = await error.commitError.catch((found) => found);
    if (hasPanicked(db)) halt(cause);
    // LMDB reports a write that was cut short as an I/O error.
    throw isFull(dirname(path)) ? noSpace(cause) : cause;
  });
  // LMDB writes a commit's last page with O_DSYNC, which on macOS leaves it in the drive's cache.
  if (process.platform === "darwin") await promisify(sync).call(db).catch(halt);
  return result;
}

function hasPanicked(db: Db): boolean {
  try {
    db.resetReadTxn();
    db.doesExist(Buffer.of(0));
    return false;
  } catch (error) {
    return (error as { code?: unknown }).code === MDB_PANIC;
  }
}
