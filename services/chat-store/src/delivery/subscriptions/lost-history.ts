import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { RoomState } from "../../rules/room-state.js";
import { unlessDamaged } from "../../storage/damage.js";
import type { RoomView } from "../../storage/room-view.js";
import type { ChatStorage } from "../../storage/storage.js";
import { atEndOf, type Bookmark, knowsMoreThan } from "../engine/bookmark.js";
import { ROOMS_AT_ONCE, readRoom, stateOf } from "../engine/reading.js";
import { eraEnded } from "../era.js";

/** What a subscriber has of one room. */
export interface Received {
  readonly room: string;
  readonly bookmark: Bookmark;
  /** The time of the message at the bookmark, if it is known. */
  readonly epochMs: number | undefined;
}

export function receivedAllOf(room: string, state: RoomState): Received {
  return { room, bookmark: atEndOf(state), epochMs: state.headEpochMs };
}

/** What a subscription ends with once history has gone back: HISTORY_CHANGED if it has what the store lost. */
export async function refusalAfterLoss(
  storage: ChatStorage,
  rooms: readonly Received[],
  turn: () => Promise<void>,
): Promise<Refusal> {
  const check = (received: Received): Promise<Refusal | undefined> =>
    readRoom(storage, received.room, undefined, async (room) =>
      (await isLost(received, room)) ? historyChanged(received, stateOf(room)) : undefined,
    ).catch(unlessDamaged);
  for (let at = 0; at < rooms.length; at += ROOMS_AT_ONCE) {
    await turn();
    const refusal = (await Promise.all(rooms.slice(at, at + ROOMS_AT_ONCE).map(check))).find(Boolean);
    if (refusal) return refusal;
  }
  return eraEnded();
}

async function isLost({ bookmark, epochMs }: Received, room: RoomView | undefined): Promise<boolean> {
  const state = stateOf(room);
  if (bookmark.seq === 0 || bookmark.incarnation < state.incarnation) return false;
  if (knowsMoreThan(bookmark, state)) return true;
  if (!room || epochMs === undefined || bookmark.seq < state.firstSeq) return false;
  const [message] = await room.messages(bookmark.seq, bookmark.seq, 0);
  return message?.epochMs !== epochMs;
}

function historyChanged({ room, bookmark: { seq } }: Received, { headSeq: head }: RoomState): Refusal {
  const detail =
    `the store has lost messages or deletions of the room ${quote(room)} that the reader was given, up to seq ` +
    `${seq}. Read the room again from the member's cursor or from the start`;
  return new Refusal("HISTORY_CHANGED", detail, { room, seq, head });
}
