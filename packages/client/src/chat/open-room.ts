import { randomUUID } from "node:crypto";
import { ChatStoreService } from "@postroom/contracts/chat";
import type { CallOptions } from "../options.js";
import { encode } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import type { NewRoom, Room } from "./types.js";

const rpc = ChatStoreService.method;

/** Every attempt carries one key, by which the server tells this call's room from another caller's. */
export async function openRoom(
  connection: Connection,
  request: NewRoom,
  options?: CallOptions,
): Promise<Room> {
  // Encoding refuses a malformed request before any field of it is used.
  encode(rpc.openRoom.input, request);
  const idempotencyKey = request.idempotencyKey || randomUUID();
  return (await connection.unary(rpc.openRoom, { ...request, idempotencyKey }, options)).room as Room;
}
