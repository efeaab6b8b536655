import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import { mayHaveLanded } from "../errors.js";
import type { CallOptions } from "../options.js";
import type { Connection } from "../transport/connection.js";
import type { NewRoom, Room } from "./types.js";

const rpc = ChatStoreService.method;

/** An empty room that `getRoom` finds after a lost answer counts as created. */
export async function openRoom(
  connection: Connection,
  request: NewRoom,
  options: CallOptions | undefined,
  getRoom: () => Promise<Room>,
): Promise<Room> {
  let unsureAttempts = 0;
  try {
    const { room } = await connection.unary(rpc.openRoom, request, options, (error) => {
      if (mayHaveLanded(error)) unsureAttempts++;
    });
    return room as Room;
  } catch (error) {
    if (unsureAttempts === 0 || !isRefusal(error, "ROOM_EXISTS")) throw error;
    const found = await getRoom();
    if (found.headSeq > 0) throw error;
    return found;
  }
}
