import { API_CODE, failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import type { GroupWriter } from "@postroom/broker/jetstream/group-writer";
import { storedAt } from "@postroom/broker/jetstream/reads";
import { deleteMessage } from "@postroom/broker/jetstream/writes";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import { ownerHeaders, type PageOwner } from "./page-owner.js";
import type { Subjects } from "./subjects.js";

/** Blobs that never change once written, each named by its stream seq. */
export class Pages {
  readonly #subjects: Subjects;
  readonly #broker: Broker;
  readonly #keepMs: number;
  readonly #cache: LRUCache<number, Buffer>;
  readonly #writes: GroupWriter;

  constructor(broker: Broker, subjects: Subjects, writes: GroupWriter, conf: ChatConf) {
    this.#subjects = subjects;
    this.#broker = broker;
    this.#writes = writes;
    this.#keepMs = conf.page_keep_ms;
    this.#cache = new LRUCache({
      maxSize: conf.cache_bytes_max,
      sizeCalculation: (bytes) => bytes.length + 1,
      ignoreFetchAbort: true,
      fetchMethod: async (page) => (await storedAt(broker, this.#subjects.pageStream, page))?.data,
    });
  }

  /** Undefined if the page has been deleted. */
  read(page: number): Promise<Buffer | undefined> {
    return this.#cache.fetch(page);
  }

  atHand(page: number): Buffer | undefined {
    return this.#cache.get(page);
  }

  /** The same, for a page that is wanted once and should push no other out of the cache. */
  async readOnce(page: number): Promise<Buffer | undefined> {
    return this.#cache.peek(page) ?? (await storedAt(this.#broker, this.#subjects.pageStream, page))?.data;
  }

  async write(bytes: Buffer, owner: PageOwner): Promise<number> {
    const page = await this.#writes.store({
      subject: this.#subjects.page,
      data: bytes,
      headers: ownerHeaders(owner),
    });
    this.#cache.set(page, bytes);
    return page;
  }

  /** Deletes pages that nothing points to. If the broker is away, the rest are left to a sweep. */
  async remove(pages: readonly number[]): Promise<void> {
    for (const seq of pages) {
      this.#cache.delete(seq);
      try {
        await deleteMessage(this.#broker, this.#subjects.pageStream, seq);
      } catch (error) {
        if (failedWith(error, "unsent", "unheard", "unanswered", "disconnected", API_CODE.leaderless)) return;
      }
    }
  }

  /**
   * Deletes replaced pages, once no reader on any replica can still be on its way to them. This only frees them
   * sooner than a Sweep would, so nothing is lost if the replica stops first.
   */
  retire(pages: readonly number[]): void {
    if (pages.length > 0) setTimeout(() => this.remove(pages), this.#keepMs).unref();
  }
}
