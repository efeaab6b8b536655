import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { runsOf } from "@postroom/shared/runs";
import { emptyRoom, type RoomState } from "../../rules/room-state.js";
import { OutdatedView, rereading } from "../../storage/outdated-view.js";
import type { RoomView } from "../../storage/room-view.js";
import type { ChatStorage } from "../../storage/storage.js";

/** Rooms that are read together, so that they share their round trips to the store. */
export const ROOMS_AT_ONCE = 128;
/** About what a frame takes beside its messages or seqs. */
const FRAME_BYTES = 32;
const NO_ROOM = emptyRoom(0);

export function stateOf(room: RoomView | undefined): RoomState {
  return room?.state ?? NO_ROOM;
}

/** Runs `read` on a view, and again on a current one whenever a trim or a destroy took away what it was reading. */
export function readRoom<Result>(
  storage: ChatStorage,
  name: string,
  atLeast: number | undefined,
  read: (room: RoomView | undefined) => Promise<Result>,
): Promise<Result> {
  let reads = 0;
  return rereading(async () => {
    const room = await storage.room(name, reads++ === 0 ? atLeast : undefined);
    const { erasures } = stateOf(room);
    try {
      return await read(room);
    } catch (error) {
      // Rows that a compaction has since removed can look like damage.
      if (!isRefusal(error, "STORE_CORRUPT") || stateOf(await storage.room(name)).erasures === erasures)
        throw error;
      throw new OutdatedView(name, "trimmed");
    }
  });
}

/**
 * Reads a frame from each of the first few rooms at once, as many as fill one write of `bytesMax`, and at least one.
 * Each room may use a share of the write that suits the bytes it is expected to have.
 */
export async function readOneWrite<Room, Part>(
  rooms: readonly Room[],
  bytesMax: number,
  how: {
    bytesDue(room: Room): number;
    read(room: Room, bytesMax: number): Promise<Part>;
    bytesOf(part: Part): number;
  },
): Promise<Part[]> {
  if (rooms.length === 1) return [await how.read(rooms[0] as Room, bytesMax)];
  const due = rooms.map((room) => ({ room, bytes: FRAME_BYTES + how.bytesDue(room) }));
  const [chosen = []] = runsOf(due, bytesMax, ({ bytes }) => bytes);
  const scale = bytesMax / chosen.reduce((sum, { bytes }) => sum + bytes, 0);
  const parts = await Promise.all(chosen.map(({ room, bytes }) => how.read(room, Math.ceil(bytes * scale))));
  // A frame that turns out not to fit is in the cache for the next write.
  return runsOf(parts, bytesMax, how.bytesOf)[0] ?? [];
}

/** Gives a room's damage, and throws any other error. */
export function asDamage(error: unknown): Refusal {
  if (isRefusal(error, "STORE_CORRUPT") && error.metadata.room !== undefined) return error;
  throw error;
}
