import { closeSync, constants, fdatasync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32 } from "node:zlib";

const flushInThread = promisify(fdatasync);

/**
 * How much of each journal file is known to have been flushed, kept in a small file beside them.
 *
 * It is written after each flush and is not flushed itself. So it outlives a killed process, and after a
 * power cut it may say too little but never too much. The file is one line: a checksum, a space, and JSON.
 */
export class FlushMark {
  readonly #fd: number;
  /** Bytes by the file's number. */
  readonly #sizes: Map<number, number>;

  constructor(folder: string) {
    this.#fd = openSync(join(folder, "flushed"), constants.O_RDWR | constants.O_CREAT, 0o600);
    const [, checksum, json = ""] = /^(\d+) (.*)\n/.exec(readFileSync(this.#fd, "utf8")) ?? [];
    this.#sizes = new Map(Number(checksum) === crc32(json) ? JSON.parse(json) : []);
  }

  get sizes(): ReadonlyMap<number, number> {
    return this.#sizes;
  }

  note(number: number, size: number): void {
    this.#sizes.set(number, size);
    this.#write();
  }

  /** Forgets files for good. Call it before they are deleted, or they would be taken for lost. */
  async forget(numbers: readonly number[]): Promise<void> {
    for (const number of numbers) this.#sizes.delete(number);
    this.#write();
    await flushInThread(this.#fd);
  }

  close(): void {
    closeSync(this.#fd);
  }

  #write(): void {
    const json = JSON.stringify([...this.#sizes]);
    writeSync(this.#fd, `${crc32(json)} ${json}\n`, 0);
  }
}
