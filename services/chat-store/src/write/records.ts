import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { RecordStore, StoredRecord } from "../storage/record-store.js";

const RECORDS_PER_PAGE = 1024;

/** Reads and changes records. Within this process, the changes to one key run in the order asked for. */
export class Records {
  readonly #store: RecordStore;
  readonly #attemptsMax: number;
  readonly #lastUpdate = new Map<string, Promise<unknown>>();

  constructor(store: RecordStore, conf: Pick<ChatConf, "commit_attempts_max">) {
    this.#store = store;
    this.#attemptsMax = conf.commit_attempts_max;
  }

  async read<Value>(key: string): Promise<Value | undefined> {
    return (await this.#store.read(key))?.value as Value | undefined;
  }

  /** The records whose keys start with `prefix`, in order. */
  async *pages(prefix: string): AsyncGenerator<StoredRecord[], void> {
    for (let after: string | undefined = ""; after !== undefined; ) {
      const page: StoredRecord[] = await this.#store.list(prefix, after, RECORDS_PER_PAGE);
      if (page.length > 0) yield page;
      after = page[RECORDS_PER_PAGE - 1]?.key;
    }
  }

  /**
   * Stores what `change` makes of a record, and gives the value that it then has. `change` gives undefined to leave
   * the record alone, and null to remove it. It runs again if another replica wrote first.
   */
  update<Value>(
    key: string,
    change: (value: Value | undefined) => Value | undefined | null,
  ): Promise<Value | undefined> {
    const done = (this.#lastUpdate.get(key) ?? Promise.resolve()).then(() => this.#update(key, change));
    const ended = Promise.allSettled([done]).then(() => {
      if (this.#lastUpdate.get(key) === ended) this.#lastUpdate.delete(key);
    });
    this.#lastUpdate.set(key, ended);
    return done;
  }

  async removeAll(prefix: string): Promise<void> {
    for await (const page of this.pages(prefix))
      await Promise.all(page.map(({ key }) => this.update(key, () => null)));
  }

  /** Resolves once the updates asked for so far have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#lastUpdate.values());
  }

  async #update<Value>(
    key: string,
    change: (value: Value | undefined) => Value | undefined | null,
  ): Promise<Value | undefined> {
    for (let attempt = 0; attempt < this.#attemptsMax; attempt++) {
      const stored = await this.#store.read(key);
      const before = stored?.value as Value | undefined;
      const after = change(before);
      if (after === undefined) return before;
      if (await this.#store.write(key, after, stored?.revision ?? 0)) return after ?? undefined;
      await delay(Math.random() * 2 * attempt);
    }
    const [row, limit] = ["commit_attempts_max", this.#attemptsMax];
    const problem = `other replicas won every attempt to write; ${row} is ${limit}`;
    throw new Refusal("STORE_UNAVAILABLE", problem, { row, limit });
  }
}
