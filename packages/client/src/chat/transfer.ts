import { ChatStoreService } from "@postroom/contracts/chat";
import { invalidField, isRefusal } from "@postroom/shared/refusal";
import { bytes, requireKnown } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { decode, encode } from "../plain.js";
import type { Attempt } from "../transport/attempt.js";
import { Backoff } from "../transport/backoff.js";
import { type Connection, onlyResponse } from "../transport/connection.js";
import type { ExportPiece, Room } from "./types.js";

const rpc = ChatStoreService.method;
const PIECE_BYTES_MAX = 64 * 1024;

type Chunk = Uint8Array | string | Pick<ExportPiece, "chunk">;

export interface RoomImport {
  readonly room: string;
  /** The plane text, cut anywhere. A file's read stream will do, and so will what `exportRoom` gives. */
  readonly chunks: AsyncIterable<Chunk> | Iterable<Chunk> | Uint8Array;
}

export async function* exportRoom(
  connection: Connection,
  request: unknown,
  options: CallOptions | undefined,
): AsyncGenerator<ExportPiece, void> {
  const encoded = encode(rpc.exportRoom.input, request);
  const lifetime = connection.lifetime(options);
  const backoff = new Backoff();
  let begun = false;
  try {
    for (;;) {
      const attempt = connection.attempt(rpc.exportRoom, lifetime, encoded);
      try {
        for (let frame = await attempt.read(); frame; frame = await attempt.read()) {
          begun = true;
          yield decode(rpc.exportRoom.output, frame);
        }
        return;
      } catch (error) {
        // Another attempt would export another moment, which the pieces so far are no part of.
        if (begun) throw error;
        await connection.recover(error, attempt, lifetime, backoff);
      } finally {
        attempt.cancel();
      }
    }
  } finally {
    lifetime.release();
  }
}

export async function importRoom(
  connection: Connection,
  request: RoomImport,
  options: CallOptions | undefined,
): Promise<Room> {
  requireKnown("request", request, ["room", "chunks"]);
  if (typeof request.chunks !== "object") throw invalidField("chunks", "must be a stream or an array");
  const lifetime = connection.lifetime(options);
  try {
    // The chunks can be read only once, so a call that can be retried finds a working replica first.
    await connection.unary(rpc.getRoom, { room: request.room }, options).catch((error: unknown) => {
      if (!isRefusal(error, "ROOM_NOT_FOUND")) throw error;
    });
    const attempt = connection.attempt(rpc.importRoom, lifetime);
    upload(attempt, request).catch((error: unknown) => attempt.cancel(error));
    return decode(rpc.importRoom.output, await onlyResponse(attempt)).room as Room;
  } finally {
    lifetime.release();
  }
}

async function upload(attempt: Attempt, { room, chunks }: RoomImport): Promise<void> {
  await attempt.write(encode(rpc.importRoom.input, { room }));
  for await (const given of chunks instanceof Uint8Array ? [chunks] : chunks) {
    const whole = bytes("chunks", isPiece(given) ? given.chunk : given);
    for (let at = 0; at < whole.length && attempt.open; at += PIECE_BYTES_MAX) {
      await attempt.write(encode(rpc.importRoom.input, { chunk: whole.subarray(at, at + PIECE_BYTES_MAX) }));
    }
    if (!attempt.open) return;
  }
  attempt.end();
}

function isPiece(given: Chunk): given is Pick<ExportPiece, "chunk"> {
  return typeof given === "object" && given !== null && "chunk" in given;
}
