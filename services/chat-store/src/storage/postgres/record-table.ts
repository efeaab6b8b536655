import { Batcher } from "../batcher.js";
import type { RecordStore, StoredRecord } from "../record-store.js";
import { textArray } from "./arrays.js";
import type { CommitLog } from "./commit-log.js";
import type { Database } from "./database.js";
import { LIST_RECORDS, READ_RECORDS, WRITE_RECORDS } from "./sql/records.js";

const RECORDS_PER_CALL = 1024;

/** Records, as rows of the table of that name. */
export class RecordTable implements RecordStore {
  readonly #database: Database;
  readonly #commits: CommitLog;
  readonly #reads = new Batcher((keys: string[]) => this.#readAll(keys), {
    atOnce: 2,
    weightMax: RECORDS_PER_CALL,
  });
  readonly #writes = new Batcher((writes: StoredRecord[]) => this.#writeAll(writes), {
    atOnce: 1,
    weightMax: RECORDS_PER_CALL,
  });

  constructor(database: Database, commits: CommitLog) {
    this.#database = database;
    this.#commits = commits;
  }

  read(key: string): Promise<StoredRecord | undefined> {
    return this.#reads.add(key);
  }

  list(prefix: string, after: string, limit: number): Promise<StoredRecord[]> {
    return this.#database.call(LIST_RECORDS, [prefix, after, limit]);
  }

  write(key: string, value: unknown, revision: number): Promise<boolean> {
    return this.#writes.add({ key, value, revision });
  }

  async #readAll(keys: readonly string[]): Promise<Array<StoredRecord | undefined>> {
    const rows = await this.#database.call(READ_RECORDS, [textArray(keys)]);
    const found = new Map(rows.map((row) => [row.key, row]));
    return keys.map((key) => found.get(key));
  }

  async #writeAll(writes: readonly StoredRecord[]): Promise<boolean[]> {
    const numbered = writes.map((write, index) => ({ ...write, index }));
    const flushed = await this.#database.flush(WRITE_RECORDS, [JSON.stringify(numbered)]);
    this.#commits.committed(flushed, []);
    const lost = new Set(flushed.losses);
    return writes.map((_, index) => !lost.has(index));
  }
}
