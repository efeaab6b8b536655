import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import type { ChatMessage, Cursor, RoomState, Tombstone } from "../rules/room.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { withoutForgottenDevices } from "./device-lists.js";
import { existingRoom, sameRoom } from "./existing-room.js";

/** About what a cursor takes in memory. */
const CURSOR_BYTES = 256;
const CURSORS_PER_TURN = 2000;

export type Pace = Pick<Call, "turn" | "hold">;

/**
 * Reads all of a room as of one moment, a page at a time, while writes go on. Messages and tombstones are
 * only ever added, so later ones are skipped. Cursors change in place, so they are all read at the start.
 * An erasure ends the walk with CHAT_RETRY, because that moment must then no longer be shown.
 */
export class RoomWalk {
  readonly name: string;
  readonly state: RoomState;
  /**
   * The first page is of the walk's moment. In a larger room the others follow at once, and a mark that has
   * meanwhile moved past the walk's head is given as that head.
   */
  readonly cursors: Promise<Cursor[]>;
  readonly metadata: Promise<Uint8Array>;
  readonly #storage: ChatStorage;
  readonly #conf: ChatConf;
  readonly #pace: Pace;

  /** Waits for memory for the cursors, and for `otherBytes` that the caller will keep. */
  static async start(
    storage: ChatStorage,
    conf: ChatConf,
    name: string,
    pace: Pace,
    otherBytes = 0,
  ): Promise<RoomWalk> {
    const { cursorCount, version } = (await existingRoom(storage, name)).state;
    await pace.hold(cursorCount * CURSOR_BYTES + otherBytes);
    await pace.turn("bulk");
    const walk = new RoomWalk(storage, conf, await existingRoom(storage, name, version), pace);
    // A failure to read these is left for whoever uses them.
    await Promise.allSettled([walk.cursors, walk.metadata]);
    return walk;
  }

  private constructor(storage: ChatStorage, conf: ChatConf, room: RoomView, pace: Pace) {
    this.#storage = storage;
    this.#conf = conf;
    this.#pace = pace;
    this.name = room.name;
    this.state = room.state;
    this.metadata = room.metadata();
    this.cursors = this.#readCursors(room);
  }

  /** A view for the next page of work. */
  async view(): Promise<RoomView> {
    return this.#unerased(await sameRoom(this.#storage, this.name, this.state));
  }

  /** One page of messages from `fromSeq`, going no further than `lastSeq`. */
  async messages(fromSeq: number, lastSeq: number, bytesMax: number): Promise<ChatMessage[]> {
    const toSeq = Math.min(lastSeq, fromSeq + this.#conf.page_size_max - 1);
    const room = await this.view();
    const messages = await room.messages(fromSeq, toSeq, bytesMax);
    this.#unerased(room);
    return messages;
  }

  /** The tombstones of untrimmed messages after a place, or from the first. `next` is the place to go on from, if any may follow. */
  async tombstones(
    after: TombstonePlace | undefined,
    limit: number,
  ): Promise<{ page: Tombstone[]; next: TombstonePlace | undefined }> {
    const stored = await (await this.view()).tombstones(after ?? 0, limit);
    const page = stored.filter(({ index }) => index < this.state.deletedCount);
    const next = page.length === limit ? page.at(-1) : undefined;
    return { page: page.filter(({ seq }) => seq >= this.state.firstSeq), next };
  }

  #unerased(room: RoomView): RoomView {
    if (room.state.erasures === this.state.erasures) return room;
    const problem = `the room ${quote(this.name)} was erased from or trimmed while it was read; start again`;
    throw new Refusal("CHAT_RETRY", problem, { room: this.name });
  }

  async #readCursors(first: RoomView): Promise<Cursor[]> {
    const { headSeq } = this.state;
    const cursors: Cursor[] = [];
    for (let room = first; ; room = await this.view()) {
      const page = await room.cursorsAfter(cursors.at(-1)?.member ?? "", CURSORS_PER_TURN);
      const headNow = this.#unerased(room).state.headSeq;
      const asOfWalk = (seq: number): number => (seq <= headNow ? Math.min(seq, headSeq) : seq);
      for (const cursor of await withoutForgottenDevices(this.#storage.records, this.name, page))
        cursors.push(mapSeqs(cursor, asOfWalk));
      if (page.length < CURSORS_PER_TURN) return cursors;
      await this.#pace.turn("bulk");
    }
  }
}

function mapSeqs(cursor: Cursor, map: (seq: number) => number): Cursor {
  const { deliveredSeq, readSeq, startSeq, devices } = cursor;
  return {
    ...cursor,
    deliveredSeq: map(deliveredSeq),
    readSeq: map(readSeq),
    ...(startSeq !== undefined && { startSeq: map(startSeq) }),
    ...(devices && { devices: devices.map((mark) => ({ ...mark, deliveredSeq: map(mark.deliveredSeq) })) }),
  };
}
