import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { Placements } from "./placements.js";
import { Shard, type ShardContext } from "./shard.js";
import { ShardHealth } from "./shard-health.js";
import { DIRECTORY } from "./subjects.js";

/**
 * A store's shards. The directory counts them, so a replica uses them all whatever its own conf says. One whose
 * conf asks for more makes their streams, and only then raises the count.
 */
export class Shards {
  /** Shard 0, which every store has. It also keeps what belongs to no room. */
  readonly first: Shard;
  readonly placements: Placements = new Placements(this);
  readonly #all: Shard[];
  readonly #context: ShardContext;
  readonly #health: ShardHealth;
  /** The directory's count, once it has been read. */
  #count: number | undefined;
  /** The directory's newest record that had been heard of when the count was last found in order. */
  #checkedSeq = -1;
  #checking: Promise<void> | undefined;
  #opening: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(context: ShardContext) {
    this.#context = context;
    this.first = new Shard(0, context);
    this.#all = [this.first];
    this.#health = new ShardHealth(this.#all, context, (room) => this.placements.known(room));
  }

  /** By index. The list only grows, and may do so at any time. */
  get all(): readonly Shard[] {
    return this.#all;
  }

  /** Those that the directory is known to count. Only they may be given rooms. */
  get counted(): readonly Shard[] {
    return this.#all.slice(0, this.#count ?? 1);
  }

  /** Makes one attempt at each shard. Those that are merely away are waited for afterwards. */
  async start(): Promise<void> {
    let started = false;
    const probed = (): void => {
      this.#health.report(this.first);
      if (started) this.#checkCount().catch(this.#context.host.fail);
    };
    try {
      await this.first.start(() => true, probed);
      await this.#checkCount();
      started = true;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** The shard that an entry of the directory names. */
  async at(index: number): Promise<Shard> {
    if (index >= (this.#count ?? 1)) await this.#takeCount(index + 1).catch(this.#failIfFatal);
    else if (index >= this.#all.length) await this.#opening;
    return this.#all[index] as Shard;
  }

  /** Asks every shard that the store has at this call, and gives their answers by index. Refuses in any outage. */
  askAll<Answer>(ask: (shard: Shard) => Promise<Answer>): Promise<Answer[]> {
    const askIfUp = async (shard: Shard): Promise<Answer> => {
      shard.refuseInOutage();
      return ask(shard);
    };
    return this.askEach(askIfUp);
  }

  /** The same, but it is for `ask` to deal with an outage. */
  async askEach<Answer>(ask: (shard: Shard) => Promise<Answer>): Promise<Answer[]> {
    const [, ...answers] = await Promise.all([
      this.#readCount().catch(this.#failIfFatal),
      ...this.#all.map(ask),
    ]);
    return [...answers, ...(await Promise.all(this.#all.slice(answers.length).map(ask)))];
  }

  close(): void {
    this.#closed = true;
    for (const shard of this.#all) shard.close();
  }

  /** Brings the open shards and the directory's count in line with each other. Throws only a StartupError. */
  #checkCount(): Promise<void> {
    const heardSeq = this.first.snapshots.heard.latest(DIRECTORY);
    if (heardSeq === this.#checkedSeq) return Promise.resolve();
    const check = async (): Promise<void> => {
      const wanted = this.#context.conf.shards;
      await this.#readCount().catch(unlessStoreFailed);
      await this.#open(wanted);
      if (this.#count === undefined) return;
      if (this.#count < wanted) {
        if ([this.first, ...this.#all.slice(this.#count)].some(({ link }) => link.outage)) return;
        await this.first.directory.raiseShardCount(wanted);
        await this.#takeCount(wanted);
      }
      this.#checkedSeq = heardSeq;
    };
    this.#checking ??= check()
      .catch(unlessStoreFailed)
      .finally(() => {
        this.#checking = undefined;
      });
    return this.#checking;
  }

  /** No count can be raised while the directory cannot be read, so the known one then stands. */
  async #readCount(): Promise<void> {
    if (this.first.link.outage) return;
    try {
      await this.#takeCount(await this.first.directory.shardCount());
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    }
  }

  #takeCount(count: number): Promise<void> {
    this.#count = Math.max(this.#count ?? 1, count);
    return this.#open(count);
  }

  #open(count: number): Promise<void> {
    if (count <= this.#all.length) return Promise.resolve();
    this.#opening = this.#opening.then(async () => {
      const added: Shard[] = [];
      for (let index = this.#all.length; index < count; index++) added.push(new Shard(index, this.#context));
      try {
        const made = added.filter((shard) => !this.#mayCreate(shard));
        await Promise.all(made.map((shard) => this.#startOther(shard)));
        // One by one, so that JetStream places each stream knowing where the others went.
        for (const shard of added.slice(made.length)) await this.#startOther(shard);
      } finally {
        this.#all.push(...added);
        if (this.#closed) this.close();
      }
      this.#health.report(this.first);
    });
    return this.#opening;
  }

  #startOther(shard: Shard): Promise<void> {
    return shard.start(
      () => this.#mayCreate(shard),
      () => this.#health.report(shard),
    );
  }

  /** The streams of a shard that is counted may have held rooms, so they are never made anew. */
  #mayCreate({ index }: Shard): boolean {
    return index >= (this.#count ?? Infinity);
  }

  readonly #failIfFatal = (error: unknown): never => {
    if (error instanceof StartupError) this.#context.host.fail(error);
    throw error;
  };
}

/** What the store refused is tried again after the next probe. */
function unlessStoreFailed(error: unknown): void {
  if (!(error instanceof Refusal)) throw error;
}
