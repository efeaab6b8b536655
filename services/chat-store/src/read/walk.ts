import { setImmediate as nextTurn } from "node:timers/promises";
import type { ChatConf } from "../conf.js";
import {
  type ChatMessage,
  type Cursor,
  type RoomState,
  roomNotFound,
  type Tombstone,
} from "../rules/room.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

export async function existingRoom(storage: ChatStorage, name: string, atLeast?: number): Promise<RoomView> {
  const room = await storage.room(name, atLeast);
  if (!room) throw roomNotFound(name);
  return room;
}

/**
 * Reads all of a room as of one moment, a page at a time, while writes go on. Cursors change in place,
 * so they are all read at the start. Messages and tombstones are only ever added, so later ones are skipped.
 */
export class RoomWalk {
  readonly name: string;
  readonly state: RoomState;
  readonly cursors: Promise<Cursor[]>;
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #signal: AbortSignal;

  constructor(storage: ChatStorage, conf: ChatConf, room: RoomView, signal: AbortSignal) {
    this.#storage = storage;
    this.#conf = conf;
    this.#signal = signal;
    this.name = room.name;
    this.state = room.state;
    this.cursors = room.cursorsAfter("", Infinity);
  }

  /** A view for the next page of work. Other calls get a turn first. */
  async view(): Promise<RoomView> {
    await nextTurn(undefined, { signal: this.#signal });
    return existingRoom(this.#storage, this.name, this.state.version);
  }

  /** One page of messages from `fromSeq`, going no further than `lastSeq`. */
  async messages(fromSeq: number, lastSeq = this.state.headSeq): Promise<ChatMessage[]> {
    const toSeq = Math.min(lastSeq, fromSeq + this.#conf.page_size_max - 1);
    return (await this.view()).messages(fromSeq, toSeq, this.#conf.page_bytes_max);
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
