import { create, toBinary } from "@bufbuild/protobuf";
import { CursorSchema, SubscribeResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import { type Cursor, emptyCursor } from "../../rules/room.js";
import type { RoomView } from "../../storage/room-view.js";
import { wireCursor, wireRoom } from "../../wire/forms.js";
import { frameOfMessages } from "../../wire/message-frame.js";

/** All subscribers get frames of one size, so that they can share them. It is the size that streams start at. */
const FRAME_BYTES = 4 * 1024;
/** About what a cursor takes on the wire beside its names. */
const CURSOR_BYTES = 24;
/** The most that a cached frame takes in memory, with a key that names its members. */
const CACHED_BYTES = 2 * FRAME_BYTES;

export interface CursorFrame {
  /** Absent if there were no cursors. */
  readonly frame: Frame | undefined;
  readonly lastMember: string;
  /** More cursors may follow. */
  readonly full: boolean;
  /** A view may move on while it is read. No cursor in the frame is newer than this version. */
  readonly newestVersion: number;
}

/** Encodes each frame of cursors once for all the subscribers that need it. */
export class StateFrames {
  readonly #conf: ChatConf;
  /** `version` is one that no cursor in the frame is older than. */
  readonly #made: LRUCache<string, { readonly version: number; readonly made: Promise<CursorFrame> }>;

  constructor(conf: ChatConf) {
    this.#conf = conf;
    this.#made = new LRUCache({ max: Math.ceil(conf.cache_bytes_max / CACHED_BYTES) });
  }

  /** The most cursors of a room that one frame can hold. */
  cursorsMax(room: string): number {
    return Math.ceil(FRAME_BYTES / (CURSOR_BYTES + room.length));
  }

  /** The next cursors of the room by member, as of `version` or later. */
  page(room: RoomView, afterMember: string, version: number): Promise<CursorFrame> {
    return this.#shared(`page\0${afterMember}`, room, version, () =>
      room.cursorsAfter(afterMember, this.cursorsMax(room.name)),
    );
  }

  /** The cursors of `members`, as of `version` or later. `countThatFit` says how many to ask for. */
  of(room: RoomView, members: readonly string[], version: number): Promise<CursorFrame> {
    return this.#shared(`of\0${members.join("\0")}`, room, version, async () => {
      // An erased member shows as one who has left and read nothing.
      return Promise.all(members.map(async (member) => (await room.cursor(member)) ?? emptyCursor(member)));
    });
  }

  async room(room: RoomView): Promise<Frame> {
    const roomState = await wireRoom(room, this.#conf);
    return Frame.encode(SubscribeResponseSchema, { room: room.name, roomState });
  }

  #shared(
    what: string,
    room: RoomView,
    version: number,
    read: () => Promise<Cursor[]>,
  ): Promise<CursorFrame> {
    const key = `${room.name}\0${what}`;
    const cached = this.#made.get(key);
    if (cached && cached.version >= version) return cached.made;
    const shared = { version: room.state.version, made: read().then((found) => this.#encode(room, found)) };
    this.#made.set(key, shared);
    shared.made.catch(() => this.#made.delete(key));
    return shared.made;
  }

  async #encode(room: RoomView, found: readonly Cursor[]): Promise<CursorFrame> {
    const members = found.map(({ member }) => member);
    const count = countThatFit(room.name, members);
    const encoded = await Promise.all(
      found
        .slice(0, count)
        .map(async (cursor) => toBinary(CursorSchema, await wireCursor(room, cursor, this.#conf))),
    );
    const others = toBinary(SubscribeResponseSchema, create(SubscribeResponseSchema, { room: room.name }));
    return {
      frame:
        count > 0
          ? frameOfMessages(SubscribeResponseSchema.field.cursors.number, encoded, others)
          : undefined,
      lastMember: members[count - 1] ?? "",
      full: count < found.length || count === this.cursorsMax(room.name),
      newestVersion: room.state.version,
    };
  }
}

/** About the size of a frame that is to hold `count` cursors. */
export function bytesOfCursors(room: string, count: number): number {
  return Math.min(FRAME_BYTES, count * (CURSOR_BYTES + room.length));
}

/** How many of the first of `members` have their cursors fit one frame. */
export function countThatFit(room: string, members: readonly string[]): number {
  const sharedBytes = CURSOR_BYTES + Buffer.byteLength(room);
  let bytes = 0;
  const over = members.findIndex((member) => {
    bytes += sharedBytes + Buffer.byteLength(member);
    return bytes > FRAME_BYTES;
  });
  return over < 0 ? members.length : over;
}
