import { closeSync, existsSync, fsyncSync, openSync, readFileSync, writeSync } from "node:fs";
import { StartupError } from "@postroom/shared/startup-error";
import { type DecodedBatch, decodeBatch, MARK } from "./layout/batch.js";
import type { Commit } from "./layout/commit.js";

/** What an earlier run left of one file of the journal. */
export interface JournalFile {
  readonly path: string;
  readonly commits: Commit[];
  /** Where its whole batches end. */
  readonly wholeBytes: number;
  /** Something follows them that is not a whole batch, and is dropped. */
  readonly hasBrokenTail: boolean;
  /** How much of it is known to have been flushed. If that is past `wholeBytes`, acknowledged writes are lost. */
  readonly flushedBytes: number;
}

/**
 * An empty batch is written after each flush. So a bad batch with another behind it was flushed and then
 * damaged, which stops the start. A bad batch at the end is dropped.
 */
export function readJournalFile(path: string, flushedBytes: number): JournalFile {
  if (!existsSync(path)) return { path, commits: [], wholeBytes: 0, hasBrokenTail: false, flushedBytes };
  const bytes = readFileSync(path);
  const batchAt = (offset: number): DecodedBatch | undefined => decodeBatch(bytes.subarray(offset), offset);
  const batches: DecodedBatch[] = [];
  let end = 0;
  for (let batch = batchAt(0); batch; batch = batchAt(end)) {
    batches.push(batch);
    end += batch.size;
  }
  for (let at = bytes.indexOf(MARK, end + 1); at >= 0; at = bytes.indexOf(MARK, at + 1)) {
    if (batchAt(at)) {
      throw new StartupError(
        `STORE_CORRUPT: ${path} is damaged at byte ${end}; restore store_root from a backup`,
      );
    }
  }
  if (batches.at(-1)?.rowsIntact === false) end -= batches.pop()?.size ?? 0;
  const last = batches.at(-1);
  const unsureBytes = last && last.commits.length > 0 ? last.size : 0;
  flushAsRead(path, bytes, end - unsureBytes, end);
  return {
    path,
    commits: batches.flatMap(({ commits }) => commits),
    wholeBytes: end,
    hasBrokenTail: !bytes.subarray(end).equals(Buffer.alloc(bytes.length - end)),
    flushedBytes,
  };
}

/**
 * A killed process may have left changes unflushed, and readers are about to see them. A last batch with no empty one
 * behind it is also written again: if its flush failed, Linux keeps those pages in memory and never writes them.
 */
function flushAsRead(path: string, bytes: Buffer, unsureFrom: number, end: number): void {
  const fd = openSync(path, "r+");
  try {
    for (let at = unsureFrom; at < end; ) at += writeSync(fd, bytes, at, end - at, at);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}
