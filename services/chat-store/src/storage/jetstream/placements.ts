import { crc32 } from "node:zlib";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { Shard } from "./shard.js";
import type { Snapshot } from "./snapshots.js";

const KNOWN_ROOMS_MAX = 65_536;

/** What Placements needs of Shards. */
interface ShardList {
  readonly first: Shard;
  readonly all: readonly Shard[];
  readonly counted: readonly Shard[];
  at(index: number): Promise<Shard>;
}

/** Finds the shard that holds a room, and chooses one for a new room. A room never moves. */
export class Placements {
  readonly #shards: ShardList;
  readonly #known = new LRUCache<string, Shard>({ max: KNOWN_ROOMS_MAX });

  constructor(shards: ShardList) {
    this.#shards = shards;
  }

  /** The room's shard, if this replica remembers it. */
  known(room: string): Shard | undefined {
    return this.#known.peek(room);
  }

  /** See ChatStorage.room. */
  snapshot(room: string, atLeast?: number): Promise<Snapshot | undefined> {
    const shard = this.#known.get(room);
    return shard && !shard.link.outage ? shard.snapshots.get(room, atLeast) : this.#search(room, atLeast);
  }

  /** Undefined proves that there is no such room. Refuses if the room's shard is in an outage. */
  async holding(room: string): Promise<Shard | undefined> {
    const shard = this.#known.get(room) ?? (await this.#lookUp(room));
    shard?.refuseInOutage();
    return shard;
  }

  /** The shard that a room has, or else the one that it would be given now. */
  async choose(room: string): Promise<Shard> {
    return (await this.holding(room)) ?? this.#byHash(room);
  }

  /** The shard to write a room to. A room that has none is entered in the directory, with `chosen` if given. */
  async place(room: string, chosen?: Shard): Promise<Shard> {
    let shard = this.#known.get(room);
    if (!shard) {
      const { first } = this.#shards;
      first.refuseInOutage();
      shard = await this.#shards.at(await first.directory.enter(room, (chosen ?? this.#byHash(room)).index));
      this.#known.set(room, shard);
    }
    shard.refuseInOutage();
    return shard;
  }

  /** In a store of one shard, a room is found without the directory. */
  async #search(room: string, atLeast?: number): Promise<Snapshot | undefined> {
    const { first, all } = this.#shards;
    const triesFirst = all.length === 1;
    if (triesFirst) {
      first.refuseInOutage();
      const found = await first.snapshots.get(room, atLeast);
      if (found) return this.#noteFound(room, first, found);
    }
    const shard = await this.holding(room);
    return triesFirst && shard === first ? undefined : shard?.snapshots.get(room, atLeast);
  }

  async #lookUp(room: string): Promise<Shard | undefined> {
    const { first, all } = this.#shards;
    let index: number | undefined;
    try {
      first.refuseInOutage();
      index = await first.directory.shardOf(room);
    } catch (error) {
      if (!isRefusal(error, "STORE_UNAVAILABLE", "STORE_CORRUPT")) throw error;
      // A room's own records show where it is, so it does not depend on shard 0.
      const tries = all.map(async (shard) => {
        shard.refuseInOutage();
        const found = await shard.snapshots.get(room, 0);
        if (!found || found.room.state.destroyed) throw error;
        this.#known.set(room, shard);
        return shard;
      });
      return Promise.any(tries).catch(() => Promise.reject(error));
    }
    if (index === undefined) return undefined;
    const shard = await this.#shards.at(index);
    this.#known.set(room, shard);
    return shard;
  }

  /** A marker can stand for a name that never got an entry, so only a live room is remembered. */
  #noteFound(room: string, shard: Shard, found: Snapshot): Snapshot {
    if (!found.room.state.destroyed) this.#known.set(room, shard);
    return found;
  }

  /** Spreads new rooms evenly over the shards that are up. */
  #byHash(room: string): Shard {
    const { counted, first } = this.#shards;
    const up = counted.filter(({ link }) => !link.outage);
    // The multiplication mixes the bits, since similar names have checksums with a pattern.
    const share = (Math.imul(crc32(room), 0x9e3779b1) >>> 0) / 2 ** 32;
    return up[Math.floor(share * up.length)] ?? first;
  }
}
