import { ChatStoreService, type ExportMarkersResponse } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import { requireKnown } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { encode, type Plain } from "../plain.js";
import { type Connection, onlyResponse } from "../transport/connection.js";
import { type Chunks, upload } from "../transport/transfer.js";
import type { Room } from "./types.js";

const rpc = ChatStoreService.method;

export interface RoomImport {
  readonly room: string;
  /** The plane text, cut anywhere. A file's read stream will do, and so will what `exportRoom` gives. */
  readonly chunks: Chunks;
  /** Accept a room that holds more than the conf's budgets. They still refuse its appends. */
  readonly pastBudgets?: boolean;
  /** The file is from a backup. No limit of the conf refuses it, and the feed's groups are told where it ends. */
  readonly restore?: boolean;
  /** Restores the room although the store has destroyed it since. */
  readonly bringBack?: boolean;
}

export async function importRoom(
  connection: Connection,
  request: RoomImport,
  options: CallOptions | undefined,
): Promise<Room> {
  requireKnown("request", request, ["room", "chunks", "pastBudgets", "restore", "bringBack"]);
  const { chunks, ...first } = request;
  const probe = () =>
    connection.unary(rpc.getRoom, { room: first.room }, options).catch((error: unknown) => {
      if (!isRefusal(error, "ROOM_NOT_FOUND")) throw error;
    });
  return (await upload(connection, rpc.importRoom, { first, chunks, probe }, options)).room as Room;
}

export type MarkerPiece = Plain<ExportMarkersResponse>;

export interface MarkerImport {
  /** What `exportMarkers` gave. */
  readonly pieces: AsyncIterable<MarkerPiece> | Iterable<MarkerPiece>;
}

export async function importMarkers(
  connection: Connection,
  request: MarkerImport,
  options: CallOptions | undefined,
): Promise<void> {
  requireKnown("request", request, ["pieces"]);
  const lifetime = connection.lifetime(options);
  try {
    // The pieces can be read only once, so a call that can be retried finds a working replica first.
    await connection.unary(rpc.listRooms, { pageSize: 1 }, options);
    const attempt = connection.attempt(rpc.importMarkers, lifetime);
    const send = async (): Promise<void> => {
      for await (const piece of request.pieces) {
        if (!attempt.open) return;
        await attempt.write(encode(rpc.importMarkers.input, piece));
      }
      attempt.end();
    };
    send().catch((error: unknown) => attempt.cancel(error));
    await onlyResponse(attempt);
  } finally {
    lifetime.release();
  }
}
