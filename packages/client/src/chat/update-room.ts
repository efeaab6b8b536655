import { ChatStoreService } from "@postroom/contracts/chat";
import { ignoring, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { CallOptions } from "../options.js";
import type { Connection } from "../transport/connection.js";
import { unlessLanded } from "../transport/lost-answer.js";
import type { Room, RoomUpdate } from "./types.js";

const rpc = ChatStoreService.method;

/**
 * After a lost answer, the retry of a compare-and-set is refused because of its own first attempt. CHAT_RETRY would
 * make the caller apply its change twice, so the call succeeds if the room has the new metadata, and is otherwise
 * of unknown outcome.
 */
export async function updateRoom(
  connection: Connection,
  request: RoomUpdate,
  options: CallOptions | undefined,
): Promise<Room> {
  let updated = await unlessLanded(connection, rpc.updateRoom, request, options, "CHAT_RETRY");
  if (!updated && request.metadata !== undefined) {
    const again = { ...request, expectedMetadata: request.metadata };
    updated = await connection.unary(rpc.updateRoom, again, options).catch(ignoring("CHAT_RETRY"));
  }
  if (updated?.room) return updated.room;
  const detail = `an answer was lost, and another call has changed the metadata of ${quote(request.room)}; read the room to see whether it has this change`;
  throw new Refusal("OUTCOME_UNKNOWN", detail, { room: request.room });
}
