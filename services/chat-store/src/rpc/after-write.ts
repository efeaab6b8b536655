import { isRefusal, Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import { existingRoom } from "../read/existing-room.js";
import type { Cursor } from "../rules/room.js";
import { rereading } from "../storage/outdated-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { type WireCursor, type WireRoom, wireCursor, wireRoom } from "../wire/forms.js";

/** The answer to a committed write that gave a room this `version`. */
export function roomAfterWrite(
  storage: ChatStorage,
  conf: ChatConf,
  room: string,
  version: number,
): Promise<WireRoom> {
  return afterWrite(async () => wireRoom(await existingRoom(storage, room, version), conf));
}

/** The answer to a committed write that left a member with this `cursor`. */
export function cursorAfterWrite(
  storage: ChatStorage,
  conf: ChatConf,
  room: string,
  cursor: Cursor,
): Promise<WireCursor> {
  return afterWrite(async () => wireCursor(await existingRoom(storage, room, 0), cursor, conf));
}

/** For a failure that comes once part of a call's work is committed. Other refusals say that nothing was written. */
export function afterLanding(error: unknown): unknown {
  if (!isRefusal(error, "STORE_UNAVAILABLE", "CHAT_RETRY")) return error;
  const problem = `some or all of the write landed, and then: ${error.detail}`;
  return new Refusal("OUTCOME_UNKNOWN", problem, error.metadata);
}

async function afterWrite<Answer>(readAnswer: () => Promise<Answer>): Promise<Answer> {
  try {
    return await rereading(readAnswer);
  } catch (error) {
    throw afterLanding(error);
  }
}
