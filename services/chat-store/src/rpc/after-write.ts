import type * as wire from "@postroom/contracts/chat";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import { existingRoom } from "../read/existing-room.js";
import type { Cursor } from "../rules/room.js";
import { rereading } from "../storage/outdated-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { wireCursor, wireRoom } from "../wire/forms.js";

/** The answer to a committed write that gave a room this `version`. */
export function roomAfterWrite(
  storage: ChatStorage,
  conf: ChatConf,
  room: string,
  version: number,
): Promise<wire.Room> {
  return afterWrite(room, async () => wireRoom(await existingRoom(storage, room, version), conf));
}

/** The answer to a committed write that left a member with this `cursor`. */
export function cursorAfterWrite(
  storage: ChatStorage,
  conf: ChatConf,
  room: string,
  cursor: Cursor,
): Promise<wire.Cursor> {
  return afterWrite(room, async () => wireCursor(await existingRoom(storage, room, 0), cursor, conf));
}

/** A store that is away by now gives OUTCOME_UNKNOWN: STORE_UNAVAILABLE would say that nothing was written. */
async function afterWrite<Answer>(room: string, readAnswer: () => Promise<Answer>): Promise<Answer> {
  try {
    return await rereading(readAnswer);
  } catch (error) {
    if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
    const problem = `the write landed, but its answer could not be read: ${error.detail}`;
    throw new Refusal("OUTCOME_UNKNOWN", problem, { room });
  }
}
