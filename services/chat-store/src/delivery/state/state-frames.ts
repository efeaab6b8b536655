import { CursorSchema, SubscribeResponseSchema } from "@postroom/contracts/chat";
import { encode } from "@postroom/contracts/codec";
import { Frame } from "@postroom/server/rpc/frame";
import { runsOf } from "@postroom/shared/runs";
import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import { type Cursor, emptyCursor } from "../../rules/room.js";
import type { RoomView } from "../../storage/room-view.js";
import { wireCursor, wireRoom } from "../../wire/forms.js";

/** All subscribers get frames of one size, so that they can share them. It is the size that streams start at. */
const FRAME_BYTES = 4 * 1024;
/** About what a cursor takes on the wire beside its names. */
const CURSOR_BYTES = 24;
/** A frame also ends at this much of its members' metadata. */
const METADATA_BYTES = 16 * 1024;
/** About what a cached frame takes in memory beside its cursors, with a key that names its members. */
const CACHED_BYTES = 2 * FRAME_BYTES;
const MUTED_FIELD = encode(CursorSchema, { muted: true });

export interface CursorFrame {
  /** Gives nothing if there were no cursors. All who see no mute in it share one frame. */
  frameFor(viewer: string): Frame | undefined;
  readonly bytes: number;
  /** How many cursors it holds, which may be fewer than were asked for. */
  readonly count: number;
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
    this.#made = new LRUCache({ maxSize: conf.cache_bytes_max });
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
    this.#made.set(key, shared, { size: CACHED_BYTES });
    shared.made.then(
      ({ bytes }) => {
        // A copy, since the cache weighs a value only when it is a different one.
        if (this.#made.peek(key) === shared)
          this.#made.set(key, { ...shared }, { size: CACHED_BYTES + 2 * bytes });
      },
      () => this.#made.delete(key),
    );
    return shared.made;
  }

  async #encode(room: RoomView, found: readonly Cursor[]): Promise<CursorFrame> {
    const [withinMetadata = []] = runsOf(found, METADATA_BYTES, ({ metadata = "" }) => metadata.length);
    const members = withinMetadata.map(({ member }) => member);
    const count = countThatFit(room.name, members);
    const cursors = await Promise.all(
      found.slice(0, count).map((cursor) => wireCursor(room, cursor, this.#conf)),
    );
    const frameOf = (encoded: Uint8Array[]): Frame =>
      Frame.encode(SubscribeResponseSchema, { room: room.name, cursors: encoded });
    const shown = cursors.map((cursor): Uint8Array => encode(CursorSchema, { ...cursor, muted: false }));
    const shared = count > 0 ? frameOf(shown) : undefined;
    const muted = found.slice(0, count).flatMap(({ member, muted }, at) => (muted ? [{ member, at }] : []));
    return {
      frameFor: (viewer) => {
        const seen = muted.filter(({ member }) => seesMuteOf(viewer, member));
        if (seen.length === 0) return shared;
        const encoded = [...shown];
        for (const { at } of seen) encoded[at] = Buffer.concat([shown[at] as Uint8Array, MUTED_FIELD]);
        return frameOf(encoded);
      },
      bytes: shared?.bytes.length ?? 0,
      count,
      lastMember: members[count - 1] ?? "",
      full: count < found.length || count === this.cursorsMax(room.name),
      newestVersion: room.state.version,
    };
  }
}

/** The viewer is empty for a service that follows a room for itself. */
export function seesMuteOf(viewer: string, member: string): boolean {
  return viewer === "" || viewer === member;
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
