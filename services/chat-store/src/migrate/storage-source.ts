import { createHash } from "node:crypto";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { roomPages } from "../read/list-rooms.js";
import type { StoredRecord } from "../storage/record-store.js";
import type { ChatStorage } from "../storage/storage.js";
import { MIGRATION_KEY } from "./migration-record.js";
import type { Source, SourceRecord, SourceRoom } from "./source.js";

const PAGE_SIZE = 1024;
export const EVERY_ROOM = { prefix: "", limit: PAGE_SIZE, markers: "all" } as const;
/** Of a group's records, only the bookmarks and what was passed over count outside their store. The others hold its points. */
const LOCAL_TO_GROUP = /^group\/[^/]+\/(?!room\/|passed$)/;

/** An embedded or a PostgreSQL store as a source. */
export class StorageSource implements Source {
  readonly watchMs: number;
  protected readonly storage: ChatStorage;

  constructor(storage: ChatStorage, watchMs: number) {
    this.storage = storage;
    this.watchMs = watchMs;
  }

  /** Covers each room's version and each record. Points would be cheaper, but a restart or a restore moves them. */
  async fingerprint(): Promise<string | undefined> {
    const hash = createHash("sha256");
    let count = 0;
    for (const pages of [roomPages(this.storage, EVERY_ROOM), recordPages(this.storage)]) {
      for await (const page of pages) {
        hash.update(JSON.stringify(page));
        count += page.length;
      }
    }
    return count > 0 ? hash.digest("hex") : undefined;
  }

  async *rooms(): AsyncGenerator<SourceRoom, void> {
    for await (const page of roomPages(this.storage, EVERY_ROOM))
      for (const { name, version } of page)
        yield { name, open: async () => this.storage.room(name, version) };
  }

  async *records(): AsyncGenerator<Array<SourceRecord | Refusal>, void> {
    for await (const page of recordPages(this.storage)) {
      yield page.flatMap((record): Array<SourceRecord | Refusal> => {
        if (record instanceof Error) return [record];
        return record.key === MIGRATION_KEY || LOCAL_TO_GROUP.test(record.key)
          ? []
          : [[record.key, record.value]];
      });
    }
  }

  close(): Promise<void> {
    return this.storage.close();
  }
}

/** A damaged record fails its whole page, so the records up to it are then read one by one. */
async function* recordPages({ records }: ChatStorage): AsyncGenerator<Array<StoredRecord | Refusal>, void> {
  let limit = PAGE_SIZE;
  for (let after: string | undefined = ""; after !== undefined; ) {
    try {
      const page: StoredRecord[] = await records.list("", after, limit);
      yield page;
      after = page[limit - 1]?.key;
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT") || error.metadata.key === undefined) throw error;
      if (limit === 1) {
        yield [error];
        after = error.metadata.key;
      }
      limit = limit === 1 ? PAGE_SIZE : 1;
    }
  }
}
