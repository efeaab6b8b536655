import { roomNotFound } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

/** As `ChatStorage.room`, but a destroyed room gives nothing. */
export async function liveRoom(
  storage: ChatStorage,
  name: string,
  atLeast?: number,
): Promise<RoomView | undefined> {
  const room = await storage.room(name, atLeast);
  return room?.state.destroyed ? undefined : room;
}

/** Likewise, but a room that is missing or destroyed is refused with ROOM_NOT_FOUND. */
export async function existingRoom(storage: ChatStorage, name: string, atLeast?: number): Promise<RoomView> {
  const room = await storage.room(name, atLeast);
  if (!room || room.state.destroyed) throw roomNotFound(name, room?.state);
  return room;
}

/** A view of the room that was in `state`, as of then or later. It is never a namesake's. */
export async function sameRoom(storage: ChatStorage, name: string, state: RoomState): Promise<RoomView> {
  const room = await existingRoom(storage, name, state.version);
  if (room.state.incarnation !== state.incarnation) throw roomNotFound(name);
  return room;
}
