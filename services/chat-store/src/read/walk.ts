import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { type ChatMessage, type Cursor, roomNotFound, type Tombstone } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { OutdatedView } from "../storage/outdated-view.js";
import type { RoomView, TombstonePlace } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { withoutForgottenDevices } from "./device-lists.js";
import { existingRoom, sameRoom } from "./existing-room.js";
import { CURSOR_BYTES, sumOf } from "./weights.js";

const CURSORS_PER_TURN = 2000;

export type Pace = Pick<Call, "turn" | "hold">;

interface Held {
  readonly otherBytes: number;
  release(): void;
}

interface TombstonePage {
  readonly page: Tombstone[];
  /** The place to go on from, if any may follow. */
  readonly next: TombstonePlace | undefined;
}

/**
 * Reads all of a room as of one moment, a page at a time, while writes go on. Messages and tombstones are
 * only ever added, so later ones are skipped. Cursors change in place, so they are all read at the start.
 * After an erasure or a trim that moment can no longer be shown. `view`, `messages` and `tombstones` then refuse
 * with CHAT_RETRY, while `unlessOutdated` goes on with the room as it is.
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
  #held: Held;
  /** Of the cursors that have been read. No counter tells it beforehand. */
  #memberMetadataBytes = 0;
  /** The newest that a read has shown. */
  #seen: RoomState;

  /** Waits for memory for the cursors, and for `otherBytes` that the caller will keep. */
  static async start(
    storage: ChatStorage,
    conf: ChatConf,
    name: string,
    pace: Pace,
    otherBytes = 0,
  ): Promise<RoomWalk> {
    const { cursorCount, version } = (await existingRoom(storage, name)).state;
    const release = await pace.hold(cursorCount * CURSOR_BYTES + otherBytes);
    await pace.turn("bulk");
    const walk = new RoomWalk(storage, conf, await existingRoom(storage, name, version), pace, {
      otherBytes,
      release,
    });
    // A failure to read these is left for whoever uses them.
    await Promise.allSettled([walk.cursors, walk.metadata]);
    return walk;
  }

  private constructor(storage: ChatStorage, conf: ChatConf, room: RoomView, pace: Pace, held: Held) {
    this.#held = held;
    this.#storage = storage;
    this.#conf = conf;
    this.#pace = pace;
    this.name = room.name;
    this.state = room.state;
    this.#seen = room.state;
    this.metadata = room.metadata();
    this.cursors = this.#readCursors(room);
  }

  /** Raises `otherBytes`. */
  async holdAtLeast(otherBytes: number): Promise<void> {
    if (otherBytes > this.#held.otherBytes) await this.#holdAnew(otherBytes);
  }

  /** A view for the next page of work. */
  async view(): Promise<RoomView> {
    return this.#unerased(await sameRoom(this.#storage, this.name, this.state));
  }

  /** Whether the reads so far may reflect an erasure or a trim since the walk's moment. */
  get metErasure(): boolean {
    return this.#seen.erasures !== this.state.erasures;
  }

  /** Reads from a view that is no older than any before it. Undefined says that a trim cut in, and to read again. */
  async unlessOutdated<Result>(read: (room: RoomView) => Promise<Result>): Promise<Result | undefined> {
    const room = await sameRoom(this.#storage, this.name, this.#seen);
    try {
      const result = await read(room);
      if (room.state.incarnation !== this.state.incarnation) throw roomNotFound(this.name, room.state);
      this.#seen = room.state;
      return result;
    } catch (error) {
      if (!(error instanceof OutdatedView)) throw error;
      const { version } = (await existingRoom(this.#storage, this.name)).state;
      this.#seen = { ...this.#seen, version };
      return undefined;
    }
  }

  /** One page of messages from `fromSeq`, going no further than `lastSeq`. */
  async messages(fromSeq: number, lastSeq: number, bytesMax: number): Promise<ChatMessage[]> {
    const toSeq = Math.min(lastSeq, fromSeq + this.#conf.page_size_max - 1);
    const room = await this.view();
    const messages = await room.messages(fromSeq, toSeq, bytesMax);
    this.#unerased(room);
    return messages;
  }

  /** The tombstones of untrimmed messages after a place, or from the first. */
  async tombstones(after: TombstonePlace | undefined, limit: number): Promise<TombstonePage> {
    return this.tombstonesIn(await this.view(), after, limit);
  }

  async tombstonesIn(
    room: RoomView,
    after: TombstonePlace | undefined,
    limit: number,
  ): Promise<TombstonePage> {
    const stored = await room.tombstones(after ?? 0, limit);
    const page = stored.filter(({ index }) => index < this.state.deletedCount);
    const next = page.length === limit ? page.at(-1) : undefined;
    return { page: page.filter(({ seq }) => seq >= this.state.firstSeq), next };
  }

  /** The walk gives up its share while it waits, or walks could wait for each other's. */
  async #holdAnew(otherBytes: number): Promise<void> {
    const cursorBytes = this.state.cursorCount * CURSOR_BYTES + this.#memberMetadataBytes;
    this.#held.release();
    this.#held = { otherBytes, release: await this.#pace.hold(cursorBytes + otherBytes) };
  }

  #unerased(room: RoomView): RoomView {
    if (room.state.erasures === this.state.erasures) return room;
    const problem = `the room ${quote(this.name)} was erased from or trimmed while it was read; start again`;
    throw new Refusal("CHAT_RETRY", problem, { room: this.name });
  }

  async #readCursors(first: RoomView): Promise<Cursor[]> {
    const { headSeq } = this.state;
    const cursors: Cursor[] = [];
    for (let room = first; ; room = await sameRoom(this.#storage, this.name, room.state)) {
      const page = await room.cursorsAfter(cursors.at(-1)?.member ?? "", CURSORS_PER_TURN);
      const headNow = room.state.headSeq;
      const asOfWalk = (seq: number): number => (seq <= headNow ? Math.min(seq, headSeq) : seq);
      for (const cursor of await withoutForgottenDevices(this.#storage.records, this.name, page))
        cursors.push(mapSeqs(cursor, asOfWalk));
      const metadataBytes = sumOf(page, ({ metadata = "" }) => metadata.length);
      this.#memberMetadataBytes += metadataBytes;
      if (metadataBytes > 0) await this.#holdAnew(this.#held.otherBytes);
      if (page.length < CURSORS_PER_TURN) return cursors;
      await this.#pace.turn("bulk");
    }
  }
}

function mapSeqs(cursor: Cursor, map: (seq: number) => number): Cursor {
  const { deliveredSeq, readSeq, startSeq, hiddenSeq, devices } = cursor;
  return {
    ...cursor,
    deliveredSeq: map(deliveredSeq),
    readSeq: map(readSeq),
    ...(startSeq !== undefined && { startSeq: map(startSeq) }),
    ...(hiddenSeq !== undefined && { hiddenSeq: map(hiddenSeq) }),
    ...(devices && { devices: devices.map((mark) => ({ ...mark, deliveredSeq: map(mark.deliveredSeq) })) }),
  };
}
