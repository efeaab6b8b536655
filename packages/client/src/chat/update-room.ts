import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { mayHaveLanded } from "../errors.js";
import type { CallOptions } from "../options.js";
import type { Connection } from "../transport/connection.js";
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
  let unsure = false;
  const unlessOvertaken = async (update: RoomUpdate): Promise<Room | undefined> => {
    try {
      const { room } = await connection.unary(rpc.updateRoom, update, options, (error) => {
        unsure ||= mayHaveLanded(error);
      });
      return room;
    } catch (error) {
      if (unsure && isRefusal(error, "CHAT_RETRY")) return undefined;
      throw error;
    }
  };
  let room = await unlessOvertaken(request);
  if (!room && request.metadata !== undefined)
    room = await unlessOvertaken({ ...request, expectedMetadata: request.metadata });
  if (room) return room;
  const detail = `an answer was lost, and another call has changed the metadata of ${quote(request.room)}; read the room to see whether it has this change`;
  throw new Refusal("OUTCOME_UNKNOWN", detail, { room: request.room });
}
