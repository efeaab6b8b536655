import { crc32 } from "node:zlib";
import type { Landmark, RoomLandmark } from "@postroom/contracts/chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, isRefusal, limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { readRoom } from "../delivery/engine/reading.js";
import { existingRoom } from "../read/existing-room.js";
import { checkName } from "../rules/checks.js";
import { roomWasDestroyed } from "../rules/erasure.js";
import type { RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

/** Each check can hold a block of rows in memory. Other calls get a turn after this many. */
const CHECKS_AT_ONCE = 64;

/**
 * Refuses with HISTORY_CHANGED unless the room has, or has trimmed, the message that a caller says it was given.
 * No seq of a room is given twice, so one message vouches for all before it. Gives the incarnation that passed.
 */
export async function checkLandmark(storage: ChatStorage, name: string, landmark: Landmark): Promise<number> {
  const known = await lookFor(storage, name, 0, landmark);
  if (known.room && known.fits) return known.room.state.incarnation;
  // Only a current view can show that a landmark does not fit.
  return (await roomAtLandmark(storage, name, landmark)).state.incarnation;
}

/** A current view of a room. If there is a landmark, it is checked in that same view. */
export async function roomAtLandmark(
  storage: ChatStorage,
  name: string,
  landmark: Landmark | undefined,
): Promise<RoomView> {
  if (!landmark) return existingRoom(storage, name);
  const seq = Number(landmark.seq);
  if (seq === 0) throw invalidField("landmark", "must have a seq of 1 or more");
  const { room, fits } = await lookFor(storage, name, undefined, landmark);
  if (room && fits) return room;

  const head = room?.state.headSeq ?? 0;
  if (room && (room.state.destroyed || wasBeforeDestroy(landmark, room.state)))
    throw roomWasDestroyed(name, { seq, head });
  const sign = !room ? "is gone" : seq > head ? `now ends at seq ${head}` : "now has another message there";
  const detail =
    `the reader was given seq ${seq} of the room ${quote(name)}, which ${sign}. It was restored from a ` +
    "backup or replaced, so read it again from the member's cursor or from the start";
  throw new Refusal("HISTORY_CHANGED", detail, { room: name, seq, head });
}

/**
 * Checks the landmarks in the rooms that the caller may see. A damaged room is left for the inbox to report. A
 * destroyed room goes to `onDestroyed`, and is refused if there is none. Gives the incarnation that passed in each room.
 */
export async function checkInboxLandmarks(
  storage: ChatStorage,
  { inbox_rooms_max: limit }: ChatConf,
  landmarks: readonly RoomLandmark[],
  call: Pick<Call, "turn" | "grant">,
  onDestroyed?: (room: string) => void,
): Promise<Map<string, number>> {
  if (landmarks.length > limit) throw limitReached("inbox_rooms_max", limit, "there are too many landmarks");
  const incarnations = new Map<string, number>();
  const check = async ({ room, landmark }: RoomLandmark): Promise<void> => {
    if (!call.grant.covers(checkName("room", room)) || !landmark) return;
    try {
      incarnations.set(room, await checkLandmark(storage, room, landmark));
    } catch (error) {
      if (onDestroyed && isRefusal(error, "HISTORY_CHANGED") && error.metadata.destroyed) onDestroyed(room);
      else if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    }
  };
  for (let at = 0; at < landmarks.length; at += CHECKS_AT_ONCE) {
    await call.turn("bulk");
    await Promise.all(landmarks.slice(at, at + CHECKS_AT_ONCE).map(check));
  }
  return incarnations;
}

function lookFor(
  storage: ChatStorage,
  name: string,
  atLeast: number | undefined,
  landmark: Landmark,
): Promise<{ room: RoomView | undefined; fits: boolean }> {
  return readRoom(storage, name, atLeast, async (room) => ({
    room,
    fits: room !== undefined && (await fitsIn(room, landmark)),
  }));
}

function fitsIn(room: RoomView, landmark: Landmark): boolean | Promise<boolean> {
  const { state } = room;
  if (landmark.seq < 1 || landmark.seq > state.headSeq) return false;
  return landmark.seq < state.firstSeq ? mayHaveTrimmed(state, landmark) : holds(room, landmark);
}

/** Only its time can show that a trimmed message was of an earlier room. An imported namesake may be the older one. */
function mayHaveTrimmed(state: RoomState, { epochMs }: Landmark): boolean {
  return state.incarnation === 0 || (epochMs >= state.createdMs && epochMs <= state.headEpochMs);
}

function wasBeforeDestroy(
  { epochMs }: Landmark,
  { incarnation, createdMs, destroyedMs }: RoomState,
): boolean {
  return incarnation > 0 && (epochMs < createdMs || epochMs <= destroyedMs);
}

async function holds(room: RoomView, { seq, epochMs, bodyCrc32 }: Landmark): Promise<boolean> {
  try {
    const [message] = await room.messages(Number(seq), Number(seq), 0);
    if (message?.epochMs !== Number(epochMs)) return false;
    // A deleted body is not compared, or a caller could test guesses at it.
    return (
      bodyCrc32 === undefined || bodyCrc32 === crc32(message.body) || (await room.isDeleted(message.seq))
    );
  } catch (error) {
    // Damage to a message that the reader already has is no reason to keep the later ones from it.
    if (isRefusal(error, "STORE_CORRUPT") && error.metadata.seq) return true;
    throw error;
  }
}
