import { crc32 } from "node:zlib";
import type { Landmark, RoomLandmark } from "@postroom/contracts/chat";
import type { Call } from "@postroom/server/rpc/handlers";
import { invalidField, isRefusal, limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { checkName } from "../rules/checks.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

/** Each check can hold a block of rows in memory. Other calls get a turn after this many. */
const CHECKS_AT_ONCE = 16;

/**
 * Refuses with HISTORY_CHANGED unless the room has the message that a caller says it was given. A room is
 * only ever added to, so one message vouches for all before it.
 */
export async function checkLandmark(
  storage: ChatStorage,
  name: string,
  landmark: Landmark | undefined,
): Promise<void> {
  if (!landmark) return;
  const seq = Number(landmark.seq);
  if (seq === 0) throw invalidField("landmark", "must have a seq of 1 or more");
  let room = await storage.room(name, 0);
  // Only a current view can show that the room ends before the landmark.
  if (!room || room.state.headSeq < seq) room = await storage.room(name);
  const head = room?.state.headSeq ?? 0;
  if (room && seq <= head && (await holds(room, landmark))) return;

  const sign = !room ? "is gone" : seq > head ? `now ends at seq ${head}` : "now has another message there";
  const detail =
    `the reader was given seq ${seq} of the room ${quote(name)}, which ${sign}. It was restored from a ` +
    "backup or replaced, so read it again from the member's cursor or from the start";
  throw new Refusal("HISTORY_CHANGED", detail, { room: name, seq, head });
}

/** Checks the landmarks in the rooms that the caller may see. A damaged room is left for the inbox to report. */
export async function checkInboxLandmarks(
  storage: ChatStorage,
  { inbox_rooms_max: limit }: ChatConf,
  landmarks: readonly RoomLandmark[],
  maySee: (room: string) => boolean,
  call: Pick<Call, "turn">,
): Promise<void> {
  if (landmarks.length > limit) throw limitReached("inbox_rooms_max", limit, "there are too many landmarks");
  const check = async ({ room, landmark }: RoomLandmark): Promise<void> => {
    if (!maySee(checkName("room", room))) return;
    await checkLandmark(storage, room, landmark).catch((error: unknown) => {
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
    });
  };
  for (let at = 0; at < landmarks.length; at += CHECKS_AT_ONCE) {
    await call.turn("bulk");
    await Promise.all(landmarks.slice(at, at + CHECKS_AT_ONCE).map(check));
  }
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
