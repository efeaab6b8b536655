import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { ChatConf } from "../../conf.js";
import type { JetStreamApi } from "./api.js";
import { API_CODE, failedWith } from "./broker-error.js";
import { PAGE_STREAM, PAGE_SUBJECT } from "./subjects.js";

/** Few enough that the last of them is answered well within a request's timeout. */
const WRITES_AT_ONCE = 32;

/** Blobs that never change once written, named by their stream seq. */
export interface PageStore {
  read(page: number): Promise<Buffer>;
  write(bytes: Buffer): Promise<number>;
}

export class Pages implements PageStore {
  readonly #api: JetStreamApi;
  readonly #keepMs: number;
  readonly #cache: LRUCache<number, Buffer>;
  readonly #writing = pLimit(WRITES_AT_ONCE);

  constructor(api: JetStreamApi, conf: ChatConf) {
    this.#api = api;
    this.#keepMs = conf.page_keep_ms;
    this.#cache = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: (bytes) => bytes.length + 1,
      ignoreFetchAbort: true,
      fetchMethod: async (page) => (await api.existing(PAGE_STREAM, page)).data,
    });
  }

  read(page: number): Promise<Buffer> {
    return this.#cache.forceFetch(page);
  }

  async write(bytes: Buffer): Promise<number> {
    const page = await this.#writing(() => this.#api.publish(PAGE_SUBJECT, bytes));
    this.#cache.set(page, bytes);
    return page;
  }

  /** Deletes pages that nothing points to. If the broker is away, the rest are left for later. */
  async remove(pages: readonly number[]): Promise<void> {
    for (const [index, seq] of pages.entries()) {
      this.#cache.delete(seq);
      try {
        await this.#api.call("MSG.DELETE", PAGE_STREAM, { seq, no_erase: true });
      } catch (error) {
        if (failedWith(error, "unheard", "unanswered", API_CODE.leaderless)) {
          return this.retire(pages.slice(index));
        }
      }
    }
  }

  /** Deletes replaced pages, once no reader on any replica can still be on its way to them. */
  retire(pages: readonly number[]): void {
    if (pages.length > 0) setTimeout(() => this.remove(pages), this.#keepMs).unref();
  }

  /** Succeeds if reads can be answered, which takes a leader for the pages and one for the cluster. */
  async probe(): Promise<void> {
    await this.#api.get(PAGE_STREAM, { seq: Number.MAX_SAFE_INTEGER });
  }
}
