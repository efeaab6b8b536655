import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { Batcher } from "../batcher.js";
import type { RecordStore, StoredRecord } from "../record-store.js";
import type { ChangeIndex } from "./change-index.js";
import { type Batch, type Database, diskRefused, rangeOf } from "./database.js";
import { seal, unseal } from "./layout/table.js";

const SPACE = "R";
const WRITES_PER_TRANSACTION = 2048;

/** Records in LMDB, each under `R<key>`. They go there straight, and not through the journal. */
export class RecordTable implements RecordStore {
  readonly #database: Database;
  readonly #changes: ChangeIndex;
  readonly #writes = new Batcher((writes: StoredRecord[]) => this.#writeAll(writes), {
    atOnce: 1,
    weightMax: WRITES_PER_TRANSACTION,
  });

  constructor(database: Database, changes: ChangeIndex) {
    this.#database = database;
    this.#changes = changes;
  }

  async read(key: string): Promise<StoredRecord | undefined> {
    return this.#get(key);
  }

  async list(prefix: string, after: string, limit: number): Promise<StoredRecord[]> {
    const entries = this.#database.reads.getRange({ ...rangeOf(SPACE, prefix, after), limit });
    return [...entries].map(({ key, value }) => decode(key.toString("utf8", SPACE.length), value));
  }

  write(key: string, value: unknown, revision: number): Promise<boolean> {
    return this.#writes.add({ key, value, revision });
  }

  async #writeAll(writes: readonly StoredRecord[]): Promise<boolean[]> {
    const winners = new Map<string, StoredRecord>();
    for (const write of writes)
      if (!winners.has(write.key) && (this.#get(write.key)?.revision ?? 0) === write.revision)
        winners.set(write.key, write);
    await this.#database
      .write((batch) => {
        for (const { key, value, revision } of winners.values()) putRecord(batch, key, value, revision + 1);
        this.#changes.saveCounter(batch);
      })
      .catch(diskRefused);
    return writes.map((write) => winners.get(write.key) === write);
  }

  #get(key: string): StoredRecord | undefined {
    const stored = this.#database.reads.get(Buffer.from(SPACE + key));
    return stored && decode(key, stored);
  }
}

export function putRecord(batch: Batch, key: string, value: unknown, revision: number): void {
  if (value === null) batch.remove(SPACE + key);
  else batch.put(SPACE + key, seal(key, JSON.stringify({ revision, value })));
}

function decode(key: string, value: Buffer): StoredRecord {
  try {
    return { key, ...JSON.parse(unseal("", { key, value }).toString()) };
  } catch (error) {
    if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    throw new Refusal("STORE_CORRUPT", `the record ${quote(key)} fails its checksum`, { key });
  }
}
