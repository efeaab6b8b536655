import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import type { Db } from "@postroom/store/lmdb-file";
import { flushed, KEY_BYTES_MAX } from "@postroom/store/lmdb-file";
import type { StoreFolder } from "@postroom/store/store-folder";

/** The writes of one transaction. */
export interface Batch {
  put(key: string | Buffer, value: Buffer): void;
  remove(key: string | Buffer): void;
}

export type Reads = Pick<Db, "get" | "getBinaryFast" | "doesExist" | "getRange" | "getKeys" | "getKeysCount">;

/** Hears which keys a transaction changed. The write waits for it. It never rejects. */
export type WriteWatcher = (keys: readonly Buffer[]) => Promise<void>;

/** The one way into LMDB. A compaction swaps the file under it, and would miss a write that went around it. */
export class Database {
  readonly #folder: StoreFolder;
  readonly #writing = new Set<Promise<void>>();
  #paused: Promise<unknown> | undefined;
  /** Change it only within `betweenWrites`. */
  watcher: WriteWatcher | undefined;

  constructor(folder: StoreFolder) {
    this.#folder = folder;
  }

  /** Good for this turn of the event loop only. */
  get reads(): Reads {
    return this.#folder.db;
  }

  /** One flushed transaction, which reads show once this resolves. */
  async write(steps: (batch: Batch) => void): Promise<void> {
    while (this.#paused) await this.#paused;
    const writing = this.#writeNow(steps).finally(() => this.#writing.delete(writing));
    this.#writing.add(writing);
    return writing;
  }

  /** Runs `work` once the writes under way have ended, and holds back the others until it has. */
  async betweenWrites(work: () => unknown): Promise<void> {
    const done = Promise.allSettled(this.#writing).then(work);
    this.#paused = Promise.allSettled([done]).then(() => {
      this.#paused = undefined;
    });
    await this.#paused;
    await done;
  }

  async #writeNow(steps: (batch: Batch) => void): Promise<void> {
    const { watcher } = this;
    const changed: Buffer[] = [];
    await transact(this.#folder.db, steps, watcher && changed);
    await watcher?.(changed);
  }
}

/** Runs `steps` at once, as one flushed transaction. The keys that they write are added to `changed`. */
export async function transact(db: Db, steps: (batch: Batch) => void, changed?: Buffer[]): Promise<void> {
  // LMDB commits the first part of a batch that throws, so it gets only one that is whole and that it will take.
  const writes: Array<{ key: Buffer; value: Buffer | undefined }> = [];
  const add = (name: string | Buffer, value?: Buffer): void => {
    const key = typeof name === "string" ? Buffer.from(name) : name;
    if (key.length === 0 || key.length > KEY_BYTES_MAX)
      throw new RangeError(`LMDB takes no key of ${key.length} bytes`);
    writes.push({ key, value });
    changed?.push(key);
  };
  steps({ put: add, remove: add });
  const write = db.batch(() => {
    for (const { key, value } of writes.splice(0)) void (value ? db.put(key, value) : db.remove(key));
  });
  await flushed(db, write);
  db.resetReadTxn();
}

/** The keys of a space that go on with `prefix` and sort after `after`. */
export function rangeOf(space: string, prefix = "", after = ""): { start: Buffer; end: Buffer } {
  const first = Buffer.from(space + prefix);
  const next = Buffer.from(`${space}${after}\0`);
  // UTF-8 has no byte 0xff, so it sorts after every character.
  return { start: first.compare(next) > 0 ? first : next, end: Buffer.concat([first, Buffer.of(0xff)]) };
}

/** Throws the error of a failed transaction, as the caller is to see it. */
export function diskRefused(error: unknown): never {
  throw new Refusal("STORE_UNAVAILABLE", `the disk refused a write: ${messageOf(error)}`);
}
