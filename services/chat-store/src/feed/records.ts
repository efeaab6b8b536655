import { setTimeout as delay } from "node:timers/promises";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { GroupRecords } from "../storage/feed-storage.js";

export interface Held<Value> {
  /** 0 if there is no record. */
  readonly revision: number;
  readonly value: Value | undefined;
}

/** Reads and changes the feed's records. Within this process, work on one key runs in the order asked for. */
export class Records {
  readonly #store: GroupRecords;
  readonly #conf: ChatConf;
  readonly #lastWork = new Map<string, Promise<unknown>>();

  constructor(store: GroupRecords, conf: ChatConf) {
    this.#store = store;
    this.#conf = conf;
  }

  read<Value>(key: string, revisionMin = 0): Promise<Held<Value>> {
    return this.#inOrder(key, () => this.#read(key, revisionMin));
  }

  /**
   * Stores what `change` makes of a record, and gives the record as it then is. `change` gives undefined to
   * leave it alone. After a conflict it runs again, perhaps on its own result, so it must be safe to repeat.
   */
  update<Value>(
    key: string,
    change: (value: Value | undefined) => Value | undefined | Promise<Value | undefined>,
    revisionMin = 0,
  ): Promise<Held<Value>> {
    const { commit_attempts_max: attemptsMax, turn_ms: pauseMs } = this.#conf;
    return this.#inOrder(key, async () => {
      for (let attempt = 1; attempt <= attemptsMax; attempt++) {
        const held = await this.#read<Value>(key, revisionMin);
        const value = await change(held.value);
        if (value === undefined) return held;
        const revision = await this.#store.write(key, value, held.revision);
        if (revision !== undefined) return { revision, value };
        await delay(Math.random() * pauseMs);
      }
      const { detail, metadata } = limitReached(
        "commit_attempts_max",
        attemptsMax,
        "other replicas kept changing the group",
      );
      throw new Refusal("STORE_UNAVAILABLE", detail, metadata);
    });
  }

  removeAll(groupId: string): Promise<void> {
    return this.#store.removeAll(groupId);
  }

  /** Resolves once the work asked for so far has ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#lastWork.values());
  }

  async #read<Value>(key: string, revisionMin: number): Promise<Held<Value>> {
    return ((await this.#store.read(key, revisionMin)) ?? { revision: 0, value: undefined }) as Held<Value>;
  }

  #inOrder<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const done = (this.#lastWork.get(key) ?? Promise.resolve()).then(work);
    const ended = Promise.allSettled([done]).then(() => {
      if (this.#lastWork.get(key) === ended) this.#lastWork.delete(key);
    });
    this.#lastWork.set(key, ended);
    return done;
  }
}
