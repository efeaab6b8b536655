import { sampledGauge } from "@postroom/server/metrics";
import type { Shard, ShardContext } from "./shard.js";

/**
 * Turns the shards' problems into the replica's health. While any shard is up the replica goes on serving,
 * since a balancer that dropped every replica would stop the rooms of all the other shards.
 */
export class ShardHealth {
  readonly #all: readonly Shard[];
  readonly #context: ShardContext;
  readonly #shardOf: (room: string) => Shard | undefined;
  readonly #loggedAway = new Set<Shard>();

  /** `all` may grow. `shardOf` gives a room's shard, if that is known without asking. */
  constructor(all: readonly Shard[], context: ShardContext, shardOf: (room: string) => Shard | undefined) {
    this.#all = all;
    this.#context = context;
    this.#shardOf = shardOf;
    const { metrics } = context.host;
    sampledGauge(metrics, "postroom_chat_shards", "Shards that this replica knows of.", () => all.length);
    const countAway = (): number => all.filter(({ link }) => link.outage).length;
    sampledGauge(metrics, "postroom_chat_shards_away", "Shards whose latest probe failed.", countAway);
  }

  /** Call it after each probe of a shard. */
  report(shard: Shard): void {
    const { host, listener } = this.#context;
    const up = this.#all.filter(({ link }) => !link.outage);
    host.health.report((up.length > 0 ? up : this.#all).find(({ problem }) => problem)?.problem);
    const { outage } = shard.link;
    if (!outage) {
      if (this.#loggedAway.delete(shard)) host.log.info({ shard: shard.index }, "a shard is back");
      return;
    }
    // Subscribers look again, are refused, and so move to a replica that can still see their rooms.
    if (up.length === 0) {
      listener.mayHaveMissedNews();
      return;
    }
    listener.mayHaveMissedNewsOf((room) => (this.#shardOf(room) ?? shard) === shard);
    if (this.#loggedAway.has(shard)) return;
    this.#loggedAway.add(shard);
    host.log.error(
      { shard: shard.index, problem: outage },
      "a shard is away, and calls to its rooms are refused",
    );
  }
}
