import type { Context } from "./context.js";
import { entryBytes, type Write } from "./write.js";

/** The writes of one session that have been shown and wait for the store, oldest first. */
export class UnsavedWrites {
  readonly #context: Context;
  readonly #writes: Write[] = [];

  constructor(context: Context) {
    this.#context = context;
  }

  get all(): readonly Write[] {
    return this.#writes;
  }

  add(writes: readonly Write[]): void {
    for (const write of writes) {
      this.#writes.push(write);
      this.#context.unsavedBytes += entryBytes(write);
    }
  }

  /** Removes the oldest, or all. */
  take(count = this.#writes.length): Write[] {
    const taken = this.#writes.splice(0, count);
    for (const write of taken) this.#context.unsavedBytes -= entryBytes(write);
    return taken;
  }

  /** Removes those that were stored after all. They are stored in order, so all before the last one found were too. */
  takeStored(foundIds: ReadonlySet<string>): Write[] {
    return this.take(this.#writes.findLastIndex(({ id }) => foundIds.has(id)) + 1);
  }
}
