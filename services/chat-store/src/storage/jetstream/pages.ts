import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { ChatConf } from "../../conf.js";
import { BrokerError, type JetStreamApi } from "./api.js";
import { PAGE_STREAM, PAGE_SUBJECT } from "./subjects.js";

/** Few enough that the last of them is answered well within a request's timeout. */
const REQUESTS_AT_ONCE = 32;

/** Blobs that never change once written, named by their stream seq. */
export interface PageStore {
  read(page: number): Promise<Buffer>;
  write(bytes: Buffer): Promise<number>;
}

export class Pages implements PageStore {
  readonly #api: JetStreamApi;
  readonly #keepMs: number;
  readonly #cache: LRUCache<number, Buffer>;
  readonly #reading = pLimit(REQUESTS_AT_ONCE);
  readonly #writing = pLimit(REQUESTS_AT_ONCE);

  constructor(api: JetStreamApi, conf: ChatConf) {
    this.#api = api;
    this.#keepMs = conf.page_keep_ms;
    this.#cache = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: (bytes) => bytes.length + 1,
      ignoreFetchAbort: true,
      fetchMethod: (page) => this.#reading(() => this.#fetch(page)),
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

  /** Deletes pages that nothing points to. One that cannot be deleted only wastes its space. */
  async remove(pages: readonly number[]): Promise<void> {
    const remove = (seq: number): Promise<unknown> =>
      this.#api.call("MSG.DELETE", PAGE_STREAM, { seq, no_erase: true });
    for (const page of pages) this.#cache.delete(page);
    try {
      for (const page of pages) await remove(page);
    } catch {}
  }

  /** Deletes replaced pages, once no reader on any replica can still be on its way to them. */
  retire(pages: readonly number[]): void {
    if (pages.length > 0) setTimeout(() => this.remove(pages), this.#keepMs).unref();
  }

  async #fetch(page: number): Promise<Buffer> {
    const stored = await this.#api.get(PAGE_STREAM, { seq: page });
    if (!stored) throw new BrokerError(`page ${page} is not in ${PAGE_STREAM}`);
    return stored.data;
  }
}
