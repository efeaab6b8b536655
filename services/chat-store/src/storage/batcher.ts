export interface BatchLimits<Item> {
  /** How many batches may be under way. What arrives meanwhile waits for the next. */
  readonly atOnce: number;
  /** A batch ends once its items weigh this much. */
  readonly weightMax: number;
  weightOf?(item: Item): number;
}

/** Gathers the items that are added in one turn of the event loop, and runs them together and in order. */
export class Gatherer<Item> {
  readonly #run: (items: Item[]) => Promise<void>;
  readonly #limits: BatchLimits<Item>;
  readonly #waiting: Item[] = [];
  #running = 0;
  #scheduled = false;

  /** `run` must not fail. */
  constructor(run: (items: Item[]) => Promise<void>, limits: BatchLimits<Item>) {
    this.#run = run;
    this.#limits = limits;
  }

  add(item: Item): void {
    this.#waiting.push(item);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled || this.#waiting.length === 0 || this.#running >= this.#limits.atOnce) return;
    this.#scheduled = true;
    setImmediate(this.#runNext);
  }

  readonly #runNext = async (): Promise<void> => {
    const { weightMax, weightOf = () => 1 } = this.#limits;
    let count = 0;
    for (let weight = 0; count < this.#waiting.length && weight < weightMax; count++)
      weight += weightOf(this.#waiting[count] as Item);
    const batch = this.#waiting.splice(0, count);
    this.#scheduled = false;
    this.#running++;
    this.#schedule();
    await this.#run(batch);
    this.#running--;
    this.#schedule();
  };
}

interface Waiting<Item, Result> {
  readonly item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** A `Gatherer` whose items each get a result. */
export class Batcher<Item, Result> {
  readonly #gatherer: Gatherer<Waiting<Item, Result>>;

  /** `run` gives a result for each item. If it fails, they all do. */
  constructor(run: (items: Item[]) => Promise<readonly Result[]>, limits: BatchLimits<Item>) {
    const answer = async (batch: Array<Waiting<Item, Result>>): Promise<void> => {
      try {
        const results = await run(batch.map(({ item }) => item));
        for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    };
    this.#gatherer = new Gatherer(answer, {
      ...limits,
      weightOf: ({ item }) => limits.weightOf?.(item) ?? 1,
    });
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => this.#gatherer.add({ item, resolve, reject }));
  }
}

/** For work that has no result. One run is under way at a time, and all that waited for it share the next. */
export function sharedRuns<Item = void>(run: (items: Item[]) => Promise<void>): Batcher<Item, void> {
  return new Batcher((items) => run(items).then(() => []), { atOnce: 1, weightMax: Infinity });
}
