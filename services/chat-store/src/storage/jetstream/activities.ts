import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { activityOf, type RoomActivity } from "../../rules/room.js";
import { unlessDamaged } from "../layout/table.js";
import type { Snapshots } from "./snapshots.js";

const ROOMS_MAX = 131_072;
const LOADS_AT_ONCE = 128;

interface Known {
  readonly activity: RoomActivity;
  /** A seq of the log at which this was certainly the room's latest. */
  newestAtSeq: number;
}

/** When each of a shard's rooms was last active. An entry is tiny, so it outlasts the room's snapshot. */
export class Activities {
  readonly #snapshots: Snapshots;
  readonly #known = new LRUCache<string, Known>({ maxSize: ROOMS_MAX, sizeCalculation: () => 1 });

  constructor(snapshots: Snapshots) {
    this.#snapshots = snapshots;
  }

  /** The rooms with every commit up to `barrierSeq`, which the barrier has just given. */
  async asOf(rooms: readonly string[], barrierSeq: number): Promise<RoomActivity[]> {
    const quiet: RoomActivity[] = [];
    const others: string[] = [];
    for (const room of rooms) {
      const known = this.#known.get(room);
      if (known && this.#snapshots.heard.provesQuiet(room, known.newestAtSeq, barrierSeq)) {
        known.newestAtSeq = Math.max(known.newestAtSeq, barrierSeq);
        quiet.push(known.activity);
      } else others.push(room);
    }
    return quiet.concat(await pLimit(LOADS_AT_ONCE).map(others, (room) => this.#load(room, barrierSeq)));
  }

  async #load(room: string, barrierSeq: number): Promise<RoomActivity> {
    const snapshot = await this.#snapshots.asOf(room, barrierSeq).catch(unlessDamaged);
    const activity = activityOf(room, snapshot?.last.commit.state);
    if (snapshot) this.#known.set(room, { activity, newestAtSeq: snapshot.newestAtSeq });
    return activity;
  }
}
