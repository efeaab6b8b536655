import type { GroupRecords, Revised } from "../feed-storage.js";
import { decodeGroupRecord, encodeGroupRecord } from "../layout/group-record.js";
import type { ChangeIndex } from "./change-index.js";
import { type Batch, type Database, diskRefused } from "./database.js";

const SPACE = "G";
const REMOVALS_PER_TRANSACTION = 4096;

/** The feed's records in LMDB, each under `G<key>`. */
export class GroupTable implements GroupRecords {
  readonly #database: Database;
  readonly #changes: ChangeIndex;
  readonly #writing = new Set<string>();

  constructor(database: Database, changes: ChangeIndex) {
    this.#database = database;
    this.#changes = changes;
  }

  async read(key: string): Promise<Revised | undefined> {
    return this.#get(key);
  }

  async write(key: string, value: unknown, revision: number): Promise<number | undefined> {
    if (this.#writing.has(key) || (this.#get(key)?.revision ?? 0) !== revision) return undefined;
    this.#writing.add(key);
    await this.#transact((batch) => {
      batch.put(SPACE + key, encodeGroupRecord(key, { revision: revision + 1, value }));
      this.#changes.saveCounter(batch);
    }).finally(() => this.#writing.delete(key));
    return revision + 1;
  }

  async removeAll(word: string): Promise<void> {
    // A slash is the character that follows the dot.
    const [start, end] = [Buffer.from(`${SPACE}${word}.`), Buffer.from(`${SPACE}${word}/`)];
    for (;;) {
      const keys = [...this.#database.reads.getKeys({ start, end, limit: REMOVALS_PER_TRANSACTION })];
      if (keys.length === 0) return;
      await this.#transact((batch) => {
        for (const key of keys) batch.remove(key);
      });
    }
  }

  #get(key: string): Revised | undefined {
    const stored = this.#database.reads.get(Buffer.from(SPACE + key));
    return stored && (decodeGroupRecord(key, stored) as Revised);
  }

  #transact(steps: (batch: Batch) => void): Promise<void> {
    return this.#database.write(steps).catch(diskRefused);
  }
}
