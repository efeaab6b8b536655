import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { existingRoom } from "../read/existing-room.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";

/**
 * Reads the answer to a write that has been committed, from a view of at least `version`. A store that is away
 * by now gives OUTCOME_UNKNOWN, since STORE_UNAVAILABLE would tell the caller that nothing was written.
 */
export async function answerAfterWrite<Answer>(
  storage: ChatStorage,
  room: string,
  version: number,
  answerFrom: (view: RoomView) => Promise<Answer>,
): Promise<Answer> {
  try {
    return await answerFrom(await existingRoom(storage, room, version));
  } catch (error) {
    if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
    const problem = `the write landed, but its answer could not be read: ${error.detail}`;
    throw new Refusal("OUTCOME_UNKNOWN", problem, { room });
  }
}
