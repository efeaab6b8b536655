import { Shard, type ShardContext } from "./shard.js";

/** A store's shards, and the way from a room's name to the one that holds it. */
export class Shards {
  /** Shard 0, which every store has. It also keeps what belongs to no room. */
  readonly first: Shard;
  readonly #all: Shard[];
  readonly #context: ShardContext;

  constructor(context: ShardContext) {
    this.#context = context;
    this.first = new Shard(0, context);
    this.#all = [this.first];
  }

  /** By index. The list only grows, and may do so at any time. */
  get all(): readonly Shard[] {
    return this.#all;
  }

  start(): Promise<void> {
    return this.first.start(() => this.#context.host.health.report(this.first.problem));
  }

  /** The shard that holds a room, for ever. Undefined proves that there is no such room. Refuses in an outage. */
  async holding(_room: string): Promise<Shard | undefined> {
    this.first.refuseInOutage();
    return this.first;
  }

  /** The same, but a room that has no shard is given one. */
  async place(_room: string): Promise<Shard> {
    this.first.refuseInOutage();
    return this.first;
  }

  /** Asks every shard at once, and gives their answers by index. Refuses if any is in an outage. */
  async askAll<Answer>(ask: (shard: Shard) => Promise<Answer>): Promise<Answer[]> {
    for (const shard of this.#all) shard.refuseInOutage();
    return Promise.all(this.#all.map(ask));
  }

  close(): void {
    for (const shard of this.#all) shard.close();
  }
}
