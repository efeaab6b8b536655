import { compareText } from "@postroom/shared/text";
import { rivalsWon } from "../../rules/checks.js";
import { emptyRoom, type Placement } from "../../rules/room.js";
import type { RoomWriter } from "./room-writer.js";
import type { Snapshots } from "./snapshots.js";
import { DIRECTORY } from "./subjects.js";

/** The entry that counts the shards. It sorts before every room's name, as those hold no control character. */
const SHARD_COUNT = "\n";
const ENTRIES_PER_COMMIT = 2048;

interface Waiting {
  readonly placement: Placement;
  resolve(stored: number): void;
  reject(error: unknown): void;
}

/**
 * Every room's name, in order, with the shard that holds it. An entry is written before the room's first
 * record and never changes, so the directory may name a room too many but never too few.
 *
 * It is stored in shard 0 as a room with no messages and no members, under a name that no caller can use.
 */
export class Directory {
  readonly #snapshots: Snapshots;
  readonly #writer: RoomWriter;
  readonly #attemptsMax: number;
  readonly #waiting: Waiting[] = [];
  #writing = false;

  constructor(snapshots: Snapshots, writer: RoomWriter, attemptsMax: number) {
    this.#snapshots = snapshots;
    this.#writer = writer;
    this.#attemptsMax = attemptsMax;
  }

  /** Undefined if the room had no entry when this was called. */
  async shardOf(room: string): Promise<number | undefined> {
    const known = await this.#snapshots.trusted(DIRECTORY)?.room.placements.get(room);
    return known?.[1] ?? (await this.#current(room));
  }

  /** How many shards the store had when this was called. */
  async shardCount(): Promise<number> {
    return (await this.#current(SHARD_COUNT)) ?? 1;
  }

  /** See ChatStorage.roomNames. */
  async names(prefix: string, after: string, limit: number): Promise<string[]> {
    const placements = (await this.#snapshots.get(DIRECTORY))?.room.placements;
    if (!placements) return [];
    const startsAtPrefix = compareText(prefix, after) > 0;
    const [exact, later] = await Promise.all([
      startsAtPrefix ? placements.get(prefix) : undefined,
      placements.after((startsAtPrefix ? prefix : after) || SHARD_COUNT, limit),
    ]);
    return (exact ? [exact, ...later] : later)
      .map(([name]) => name)
      .filter((name) => name.startsWith(prefix))
      .slice(0, limit);
  }

  /** Gives the shard in the room's entry, which is `shard` unless the room had an entry already. */
  enter(room: string, shard: number): Promise<number> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ placement: [room, shard], resolve, reject });
      if (this.#writing) return;
      this.#writing = true;
      setImmediate(() => this.#writeWaiting());
    });
  }

  /** Call it once the shards' streams exist. A lower count than the stored one changes nothing. */
  async raiseShardCount(count: number): Promise<void> {
    await this.enter(SHARD_COUNT, count);
  }

  async #current(key: string): Promise<number | undefined> {
    return (await (await this.#snapshots.get(DIRECTORY))?.room.placements.get(key))?.[1];
  }

  /** The entries that wait together share a commit. */
  async #writeWaiting(): Promise<void> {
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, ENTRIES_PER_COMMIT);
      try {
        const stored = await this.#commit(batch.map(({ placement }) => placement));
        for (const { placement, resolve } of batch) resolve(stored.get(placement[0]) ?? placement[1]);
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.#writing = false;
  }

  /** Gives what the directory then holds under each of the keys. */
  async #commit(wanted: readonly Placement[]): Promise<Map<string, number>> {
    for (let attempt = 0, version = 0; attempt < this.#attemptsMax; attempt++) {
      const directory = (await this.#snapshots.get(DIRECTORY, version))?.room;
      const before = directory?.state ?? emptyRoom(0);
      const found = await Promise.all(wanted.map(([key]) => directory?.placements.get(key)));
      const stored = new Map(found.filter((placement) => placement !== undefined));
      const placements = wanted.filter(([key, value]) => {
        const isNew = key === SHARD_COUNT ? value > (stored.get(key) ?? 1) : !stored.has(key);
        if (isNew) stored.set(key, value);
        return isNew;
      });
      if (placements.length === 0) return stored;
      version = before.version + 1;
      const change = { room: DIRECTORY, state: { ...before, version }, details: { placements } };
      if (
        await this.#writer.commit({ ...change, messages: [], cursors: [], tombstones: [], joinedOrLeft: [] })
      )
        return stored;
    }
    throw rivalsWon("the directory of rooms", this.#attemptsMax);
  }
}
