export interface BatchLimits<Item> {
  /** How many batches may be under way. What arrives meanwhile waits for the next. */
  readonly atOnce: number;
  /** A batch ends once its items weigh this much. */
  readonly weightMax: number;
  weightOf?(item: Item): number;
}

interface Waiting<Item, Result> {
  readonly item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Gathers the items that are added in one turn of the event loop, and runs them together and in order. */
export class Batcher<Item, Result> {
  readonly #run: (items: Item[]) => Promise<readonly Result[]>;
  readonly #limits: BatchLimits<Item>;
  readonly #waiting: Array<Waiting<Item, Result>> = [];
  #running = 0;
  #scheduled = false;

  /** `run` gives a result for each item. If it fails, they all do. */
  constructor(run: (items: Item[]) => Promise<readonly Result[]>, limits: BatchLimits<Item>) {
    this.#run = run;
    this.#limits = limits;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, resolve, reject });
      this.#schedule();
    });
  }

  #schedule(): void {
    if (this.#scheduled || this.#waiting.length === 0 || this.#running >= this.#limits.atOnce) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      void this.#runNext();
      this.#schedule();
    });
  }

  async #runNext(): Promise<void> {
    const { weightMax, weightOf = () => 1 } = this.#limits;
    let weight = 0;
    const last = this.#waiting.findIndex(({ item }) => {
      weight += weightOf(item);
      return weight >= weightMax;
    });
    const batch = this.#waiting.splice(0, last < 0 ? this.#waiting.length : last + 1);
    this.#running++;
    try {
      const results = await this.#run(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    } finally {
      this.#running--;
      this.#schedule();
    }
  }
}

/** For work that has no result. One run is under way at a time, and all that waited for it share the next. */
export function sharedRuns<Item = void>(run: (items: Item[]) => Promise<void>): Batcher<Item, void> {
  return new Batcher((items) => run(items).then(() => []), { atOnce: 1, weightMax: Infinity });
}
