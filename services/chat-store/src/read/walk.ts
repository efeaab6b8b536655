import { setImmediate as nextTurn } from "node:timers/promises";
import type { ChatConf } from "../conf.js";
import { type Cursor, type RoomState, roomNotFound, type Tombstone } from "../rules/room.js";
import type { Row } from "../storage/layout/row.js";
import type { StoredRoom, TombstonePlace } from "../storage/layout/stored-room.js";
import type { ChatStorage } from "../storage/storage.js";

export async function existingRoom(
  storage: ChatStorage,
  name: string,
  atLeast?: number,
): Promise<StoredRoom> {
  const room = await storage.room(name, atLeast);
  if (!room) throw roomNotFound(name);
  return room;
}

/**
 * Reads all of a room as of one moment, a page at a time, while writes go on. Cursors change in place,
 * so they are read along with the counters. Rows and tombstones only pile up, and are cut off there.
 */
export class RoomWalk {
  readonly name: string;
  readonly state: RoomState;
  readonly cursors: Promise<Cursor[]>;
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #signal: AbortSignal;

  constructor(storage: ChatStorage, conf: ChatConf, room: StoredRoom, signal: AbortSignal) {
    this.#storage = storage;
    this.#conf = conf;
    this.#signal = signal;
    this.name = room.name;
    this.state = room.state;
    this.cursors = room.cursors.after("", Infinity);
  }

  /** A view for the next page of work. Other calls get a turn first. */
  async view(): Promise<StoredRoom> {
    await nextTurn(undefined, { signal: this.#signal });
    return existingRoom(this.#storage, this.name, this.state.version);
  }

  /** One page of rows from `fromSeq`, going no further than `lastSeq`. */
  async rows(fromSeq: number, lastSeq = this.state.headSeq): Promise<Row[]> {
    const toSeq = Math.min(lastSeq, fromSeq + this.#conf.page_size_max - 1);
    return (await this.view()).rows.read(fromSeq, toSeq, this.#conf.page_bytes_max);
  }

  async *tombstones(): AsyncGenerator<Tombstone[]> {
    for (let from: TombstonePlace | number | undefined = 0; from !== undefined; ) {
      const page: Tombstone[] = await (await this.view()).tombstones(from, this.#conf.page_size_max);
      const within = page.filter(({ index }) => index < this.state.deletedCount);
      yield within;
      from = within.length === this.#conf.page_size_max ? page.at(-1) : undefined;
    }
  }
}
