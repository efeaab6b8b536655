import { limitReached } from "@postroom/shared/refusal";
import type { Context } from "./context.js";

interface Place {
  /** The calls that are writing to the session. */
  writers: number;
  /** When the last of them ended. A listing that began earlier may not have the session. */
  writtenMs: number;
}

/** The sessions that count against sessions_max: those in the store, and those that this process is writing. */
export class SessionPlaces {
  readonly #context: Context;
  readonly #hasUnsaved: (name: string) => boolean;
  readonly #places = new Map<string, Place>();
  #listing: Promise<void> | undefined;
  #sweeping: Promise<void> | undefined;
  /** No early sweep starts before this time, so that a flood of refused writes cannot sweep without pause. */
  #restsUntilMs = 0;

  constructor(context: Context, hasUnsaved: (name: string) => boolean) {
    this.#context = context;
    this.#hasUnsaved = hasUnsaved;
  }

  has(name: string): boolean {
    return this.#places.has(name);
  }

  /** Runs `write` once the session has a place. It calls `vacate` if the session has turned out not to exist. */
  async occupy<T>(name: string, write: (vacate: () => void) => Promise<T>): Promise<T> {
    const limit = this.#context.conf.sessions_max;
    const isFull = (): boolean => !this.has(name) && this.#places.size >= limit;
    // While the store is away, only the sessions already known are counted.
    if (!this.has(name)) await this.#relist().catch(() => {});
    if (isFull()) await this.sweepEarly();
    if (isFull()) throw limitReached("sessions_max", limit, "there is no room for another session");
    const place = this.#placeOf(name);
    let isVacant = false;
    place.writers++;
    try {
      return await write(() => {
        isVacant = true;
      });
    } finally {
      place.writtenMs = performance.now();
      if (--place.writers === 0 && isVacant) this.#places.delete(name);
    }
  }

  /** Clears the store of what has expired, and frees the places of the sessions that leaves empty. */
  sweep(): Promise<void> {
    this.#sweeping ??= this.#sweepAndRelist().finally(() => {
      this.#sweeping = undefined;
    });
    return this.#sweeping;
  }

  /** Sweeps ahead of time, for a write that would otherwise be refused. */
  async sweepEarly(): Promise<void> {
    if (performance.now() >= this.#restsUntilMs) await this.sweep().catch(() => {});
  }

  async #sweepAndRelist(): Promise<void> {
    const startedMs = performance.now();
    await this.#context.store.sweep();
    await this.#listing;
    await this.#relist();
    const tookMs = performance.now() - startedMs;
    this.#restsUntilMs = performance.now() + tookMs * 4;
  }

  /** Counts the stored sessions afresh. Concurrent callers share one listing, so their writes stay in order. */
  #relist(): Promise<void> {
    const startedMs = performance.now();
    this.#listing ??= this.#context.store
      .sessions()
      .then((names) => {
        const stored = new Set(names);
        for (const [name, { writers, writtenMs }] of this.#places) {
          const isBeingWritten = writers > 0 || writtenMs >= startedMs || this.#hasUnsaved(name);
          if (!stored.has(name) && !isBeingWritten) this.#places.delete(name);
        }
        for (const name of stored) this.#placeOf(name);
      })
      .finally(() => {
        this.#listing = undefined;
      });
    return this.#listing;
  }

  #placeOf(name: string): Place {
    const place = this.#places.get(name) ?? { writers: 0, writtenMs: 0 };
    this.#places.set(name, place);
    return place;
  }
}
