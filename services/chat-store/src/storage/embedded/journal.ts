import {
  closeSync,
  copyFileSync,
  fdatasync,
  fdatasyncSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readFileSync,
  writeSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { StartupError } from "@postroom/shared/startup-error";
import { type DecodedBatch, decodeBatch, encodeBatch, MARK } from "../layout/batch.js";
import type { Commit } from "../layout/commit.js";

const flushInThread = promisify(fdatasync);
const FILE_NAME = /^journal-(\d+)$/;
/** Small writes go into space that is already zeroed, so that their flush need not update the file's size. */
const ZEROS = Buffer.alloc(256 * 1024);
const SMALL_WRITE_BYTES = ZEROS.length / 8;

/** A write failed and could not be taken back, so a restart might find it. */
export class UnsureWrite extends Error {}

/**
 * Commits that are durable but not yet in LMDB: numbered files of batches, one batch for each flush.
 * An empty batch is written after each flush. So a bad batch with another behind it was flushed and then
 * damaged, while a bad batch at the end was torn by a crash.
 * The caller makes one call at a time.
 */
export class Journal {
  readonly #folder: string;
  readonly #quickMs: number;
  readonly #retired: number[];
  /** Fresh memory for each batch would cost more in page faults than the write does. */
  readonly #scratch = Buffer.allocUnsafe(1024 * 1024);
  #number: number;
  #fd: number | undefined;
  #size = 0;
  #zeroedSize = 0;
  #holdsFailedWrite = false;
  #lastFlushMs = Infinity;

  constructor(folder: string, quickMs: number) {
    this.#quickMs = quickMs;
    this.#folder = folder;
    this.#retired = readdirSync(folder)
      .flatMap((name) => FILE_NAME.exec(name)?.slice(1).map(Number) ?? [])
      .sort((a, b) => a - b);
    this.#number = (this.#retired.at(-1) ?? 0) + 1;
  }

  /** The bytes in the file being written. */
  get size(): number {
    return this.#size;
  }

  /** The commits that earlier runs left, in order. */
  *replay(): Generator<Commit> {
    for (const number of this.#retired) {
      const path = this.#path(number);
      // A killed process may have written a batch without flushing it, and readers are about to see it.
      syncPath(path);
      for (const { commits } of readBatches(path)) yield* commits;
    }
  }

  /** Copies the files that earlier runs left to names that no checkpoint deletes, and gives those. */
  keepCopies(): string[] {
    return this.#retired.map((number) => {
      const copy = `${this.#path(number)}.kept-${Date.now()}`;
      copyFileSync(this.#path(number), copy);
      return copy;
    });
  }

  async append(commits: readonly Commit[]): Promise<void> {
    const batch = encodeBatch(commits, this.#size, this.#scratch);
    const fd = await this.#write(batch);
    this.#size += batch.length;
    bestEffort(() => writeSync(fd, encodeBatch([], this.#size), 0, undefined, this.#size));
  }

  /** Finds out whether the disk would take a write now. */
  async probe(): Promise<void> {
    await this.#write(ZEROS);
  }

  /** Later appends go to a new file. */
  rotate(): void {
    if (this.#fd === undefined) return;
    this.#takeBackFailedWrite(this.#fd);
    closeSync(this.#fd);
    this.#retired.push(this.#number++);
    this.#fd = undefined;
    this.#size = 0;
    this.#zeroedSize = 0;
  }

  /** Deletes the files before the last rotation. This one call may overlap appends. */
  async dropRetired(): Promise<void> {
    for (const number of [...this.#retired]) {
      await rm(this.#path(number), { force: true });
      this.#retired.shift();
    }
  }

  async #write(bytes: Buffer): Promise<number> {
    const fd = this.#fd ?? this.#create();
    this.#takeBackFailedWrite(fd);
    const end = this.#size + bytes.length;
    try {
      for (let done = 0; done < bytes.length; )
        done += writeSync(fd, bytes, done, undefined, this.#size + done);
      if (end > this.#zeroedSize && bytes.length <= SMALL_WRITE_BYTES) {
        this.#zeroedSize = end + ZEROS.length;
        bestEffort(() => writeSync(fd, ZEROS, 0, undefined, end));
      }
      await this.#flush(fd, bytes.length);
      return fd;
    } catch (error) {
      this.#holdsFailedWrite = true;
      bestEffort(() => this.#takeBackFailedWrite(fd));
      throw this.#holdsFailedWrite ? new UnsureWrite((error as Error).message) : error;
    }
  }

  /** On a quick disk, handing a small flush to a thread and back takes about as long as the flush. */
  async #flush(fd: number, bytes: number): Promise<void> {
    const startedMs = performance.now();
    if (bytes <= SMALL_WRITE_BYTES && this.#lastFlushMs < this.#quickMs) fdatasyncSync(fd);
    else await flushInThread(fd);
    this.#lastFlushMs = performance.now() - startedMs;
  }

  #create(): number {
    const fd = openSync(this.#path(this.#number), "w", 0o600);
    try {
      syncPath(this.#folder);
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    this.#fd = fd;
    return fd;
  }

  #takeBackFailedWrite(fd: number): void {
    if (!this.#holdsFailedWrite) return;
    ftruncateSync(fd, this.#size);
    fsyncSync(fd);
    this.#zeroedSize = 0;
    this.#holdsFailedWrite = false;
  }

  #path(number: number): string {
    return join(this.#folder, `journal-${number}`);
  }
}

/** A file's batches, less a last one that a crash tore: that one was never acknowledged. */
function readBatches(path: string): DecodedBatch[] {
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
  return batches.at(-1)?.rowsIntact ? batches : batches.slice(0, -1);
}

function syncPath(path: string): void {
  const fd = openSync(path, "r");
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Runs a step whose failure loses no acknowledged data, and ignores that failure. */
function bestEffort(step: () => void): void {
  try {
    step();
  } catch {}
}
