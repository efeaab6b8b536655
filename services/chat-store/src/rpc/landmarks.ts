import { crc32 } from "node:zlib";
import type { Landmark, RoomLandmark, SubscribeInboxRequest } from "@postroom/contracts/plain-chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, isRefusal, limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { readRoom } from "../delivery/engine/reading.js";
import { existingRoom } from "../read/existing-room.js";
import { readerCursor } from "../read/member-view.js";
import { checkName } from "../rules/checks.js";
import { roomWasDestroyed } from "../rules/erasure.js";
import { subjectOf } from "../rules/links.js";
import { isHidden, mayRead } from "../rules/membership.js";
import type { RoomState } from "../rules/room-state.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

/** Each check can hold a block of rows in memory. Other calls get a turn after this many. */
const CHECKS_AT_ONCE = 64;

/** The latest landmark that was exactly a room's message. Most of the room's members go on to ack that same one. */
const lastFound = new WeakMap<RoomView, Landmark>();

/**
 * Refuses with HISTORY_CHANGED unless the room has, or has trimmed, the message that a caller says it was given.
 * No seq of a room is given twice, so one message vouches for all before it. `reader` is the member that it is for.
 */
export async function checkLandmark(
  storage: ChatStorage,
  name: string,
  landmark: Landmark,
  reader: string | undefined,
): Promise<void> {
  // A replica's view may be of a room that another has replaced, which only a read would show.
  const view = storage.exclusive ? await storage.room(name) : undefined;
  const { seq, epochMs, bodyCrc32 } = (view && lastFound.get(view)) ?? {};
  if (seq === landmark.seq && epochMs === landmark.epochMs && bodyCrc32 === (landmark.bodyCrc32 ?? bodyCrc32))
    return;
  const known = await lookFor(storage, name, 0, landmark, reader);
  // Only a current view can show that a landmark does not fit.
  if (!known.fits) await roomAtLandmark(storage, name, landmark, reader);
}

/** A current view of a room. If there is a landmark, it is checked in that same view. */
export async function roomAtLandmark(
  storage: ChatStorage,
  name: string,
  landmark: Landmark | undefined,
  reader: string | undefined,
): Promise<RoomView> {
  if (!landmark) return existingRoom(storage, name);
  const { seq } = landmark;
  if (seq === 0) throw invalidField("landmark", "must have a seq of 1 or more");
  const { room, fits } = await lookFor(storage, name, undefined, landmark, reader);
  if (room && fits) return room;

  const head = room?.state.headSeq ?? 0;
  if (room && (room.state.destroyed || wasBeforeDestroy(landmark, room.state)))
    throw roomWasDestroyed(name, seq, head);
  // The refusal tells of the room's head.
  if (room && reader) await readerCursor(room, { member: reader, mustBeIn: false });
  const sign = !room ? "is gone" : seq > head ? `now ends at seq ${head}` : "now has another message there";
  const detail =
    `the reader was given seq ${seq} of the room ${quote(name)}, which ${sign}. It was restored from a ` +
    "backup or replaced, so read it again from the member's cursor or from the start";
  throw new Refusal("HISTORY_CHANGED", detail, { room: name, seq, head });
}

/**
 * Checks the landmarks in the rooms that the caller may see. Gives those rooms, each with its landmark's seq, or 0
 * if that is of a destroyed room. A damaged room is left for the inbox to report.
 */
export async function checkInboxLandmarks(
  storage: ChatStorage,
  { inbox_rooms_max: limit }: ChatConf,
  { member, landmarks }: Pick<SubscribeInboxRequest, "member" | "landmarks">,
  call: Pick<Call, "turn" | "grant">,
): Promise<Map<string, number>> {
  if (landmarks.length > limit) throw limitReached("inbox_rooms_max", limit, "there are too many landmarks");
  const rooms = new Map<string, number>();
  const check = async ({ room, landmark }: RoomLandmark): Promise<void> => {
    if (!call.grant.covers(checkName("room", room)) || !landmark) return;
    try {
      await checkLandmark(storage, room, landmark, member);
      rooms.set(room, landmark.seq);
    } catch (error) {
      if (isRefusal(error, "HISTORY_CHANGED") && error.metadata.destroyed) rooms.set(room, 0);
      else if (isRefusal(error, "NOT_A_MEMBER")) rooms.set(room, landmark.seq);
      else if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    }
  };
  for (let at = 0; at < landmarks.length; at += CHECKS_AT_ONCE) {
    await call.turn("bulk");
    await Promise.all(landmarks.slice(at, at + CHECKS_AT_ONCE).map(check));
  }
  return rooms;
}

function lookFor(
  storage: ChatStorage,
  name: string,
  atLeast: number | undefined,
  landmark: Landmark,
  reader: string | undefined,
): Promise<{ room: RoomView | undefined; fits: boolean }> {
  return readRoom(storage, name, atLeast, async (room) => ({
    room,
    fits: room !== undefined && (await fitsIn(room, landmark, reader)),
  }));
}

function fitsIn(room: RoomView, landmark: Landmark, reader: string | undefined): boolean | Promise<boolean> {
  const { state } = room;
  if (landmark.seq <= state.openedSeq || landmark.seq > state.headSeq) return false;
  return landmark.seq < state.firstSeq ? mayHaveTrimmed(state, landmark) : holds(room, landmark, reader);
}

/** An imported room has its file's seqs, so only its time can show that a trimmed message was of an earlier room. */
function mayHaveTrimmed(state: RoomState, { epochMs }: Landmark): boolean {
  return state.incarnation === 0 || (epochMs >= state.createdMs && epochMs <= state.headEpochMs);
}

function wasBeforeDestroy(
  { seq, epochMs }: Landmark,
  { openedSeq, incarnation, createdMs, destroyedMs }: RoomState,
): boolean {
  return seq <= openedSeq || (incarnation > 0 && (epochMs < createdMs || epochMs <= destroyedMs));
}

async function holds(
  room: RoomView,
  { seq, epochMs, bodyCrc32 }: Landmark,
  reader: string | undefined,
): Promise<boolean> {
  try {
    const [message] = await room.messages(seq, seq, 0);
    if (message?.epochMs !== epochMs) return false;
    if (bodyCrc32 === undefined || bodyCrc32 === crc32(message.body)) {
      lastFound.set(room, { seq, epochMs, bodyCrc32 });
      return true;
    }
    // A body that the reader may not see is not compared, or it could test guesses at it.
    if (await room.isDeleted(message.seq)) return true;
    if (!reader) return false;
    const cursor = await room.cursor(reader);
    return (
      isHidden(subjectOf(message), cursor) ||
      !mayRead({ member: reader, mustBeIn: false }, room.state, cursor)
    );
  } catch (error) {
    // Damage to a message that the reader already has is no reason to keep the later ones from it.
    if (isRefusal(error, "STORE_CORRUPT") && error.metadata.seq) return true;
    throw error;
  }
}
