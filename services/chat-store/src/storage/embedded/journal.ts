import {
  closeSync,
  copyFileSync,
  existsSync,
  fdatasync,
  fdatasyncSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readdirSync,
  writeSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { flushFile, flushFolder } from "@postroom/shared/flush";
import { FlushMark } from "./flush-mark.js";
import { type JournalFile, readJournalFile } from "./journal-file.js";
import { encodeBatch } from "./layout/batch.js";
import type { Commit } from "./layout/commit.js";

const flushInThread = promisify(fdatasync);
export const JOURNAL_NAME = /^journal-(\d+)$/;
export const KEPT_COPY_NAME = /^journal-\d+\.kept-\d+$/;
/** Small writes go into space that is already zeroed, so that their flush need not update the file's size. */
const ZEROS = Buffer.alloc(256 * 1024);
const SMALL_WRITE_BYTES = ZEROS.length / 8;
/** With more in one flush the store is busy, and its main thread has the next flush to prepare meanwhile. */
const FEW_COMMITS = 4;

/** A write failed and could not be taken back, so a restart might find it. */
export class UnsureWrite extends Error {}

/**
 * Commits that are durable but not yet in LMDB: numbered files of batches, one batch for each flush.
 * After each flush an empty batch and the FlushMark are written, which let a restart tell loss from a torn write.
 * The caller makes one call at a time.
 */
export class Journal {
  readonly #folder: string;
  readonly #quickMs: number;
  readonly #mark: FlushMark;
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
    this.#mark = new FlushMark(folder);
    const found = readdirSync(folder).flatMap((name) => JOURNAL_NAME.exec(name)?.slice(1).map(Number) ?? []);
    this.#retired = [...new Set([...found, ...this.#mark.sizes.keys()])].sort((a, b) => a - b);
    this.#number = (this.#retired.at(-1) ?? 0) + 1;
  }

  /** The bytes in the file being written. */
  get size(): number {
    return this.#size;
  }

  /** The files that earlier runs left, in order. One that has gone missing is given as empty. */
  *replay(): Generator<JournalFile> {
    for (const number of this.#retired)
      yield readJournalFile(this.#path(number), this.#mark.sizes.get(number) ?? 0);
  }

  /** Copies the files that earlier runs left to names that no checkpoint deletes, and gives those. */
  keepCopies(): string[] {
    const paths = this.#retired.map((number) => this.#path(number));
    return paths
      .filter((path) => existsSync(path))
      .map((path) => {
        const copy = `${path}.kept-${Date.now()}`;
        copyFileSync(path, copy);
        flushFile(copy);
        return copy;
      });
  }

  async append(commits: readonly Commit[]): Promise<void> {
    const batch = encodeBatch(commits, this.#size, this.#scratch);
    const fd = await this.#write(batch, commits.length <= FEW_COMMITS);
    this.#size += batch.length;
    bestEffort(() => writeSync(fd, encodeBatch([], this.#size), 0, undefined, this.#size));
    bestEffort(() => this.#mark.note(this.#number, this.#size));
  }

  /** Finds out whether the disk would take a write now. */
  async probe(): Promise<void> {
    await this.#write(ZEROS, false);
  }

  /** Later appends go to a new file. */
  rotate(): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    this.#takeBackFailedWrite(fd);
    // The descriptor is gone even if this fails, and its number may soon be another file's.
    bestEffort(() => closeSync(fd));
    this.#retired.push(this.#number++);
    this.#fd = undefined;
    this.#size = 0;
    this.#zeroedSize = 0;
  }

  /** Deletes the files before the last rotation. This one call may overlap appends. */
  async dropRetired(): Promise<void> {
    const numbers = [...this.#retired];
    if (numbers.length > 0) await this.#mark.forget(numbers);
    for (const number of numbers) {
      await rm(this.#path(number), { force: true });
      this.#retired.shift();
    }
  }

  close(): void {
    this.#mark.close();
  }

  async #write(bytes: Buffer, isQuiet: boolean): Promise<number> {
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
      await this.#flush(fd, isQuiet && bytes.length <= SMALL_WRITE_BYTES);
      return fd;
    } catch (error) {
      this.#holdsFailedWrite = true;
      bestEffort(() => this.#takeBackFailedWrite(fd));
      throw this.#holdsFailedWrite ? new UnsureWrite((error as Error).message) : error;
    }
  }

  /** On a quick disk, handing a small flush to a thread and back takes about as long as the flush. */
  async #flush(fd: number, mayWait: boolean): Promise<void> {
    const startedMs = performance.now();
    if (mayWait && this.#lastFlushMs < this.#quickMs) fdatasyncSync(fd);
    else await flushInThread(fd);
    this.#lastFlushMs = performance.now() - startedMs;
  }

  #create(): number {
    const fd = openSync(this.#path(this.#number), "w", 0o600);
    try {
      flushFolder(this.#folder);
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

/** Runs a step whose failure loses no acknowledged data, and ignores that failure. */
function bestEffort(step: () => void): void {
  try {
    step();
  } catch {}
}
