import { ChatStoreService, type ExportMarkersResponse } from "@postroom/contracts/chat";
import { ignoring, invalidField } from "@postroom/shared/refusal";
import { requireKnown } from "../arguments.js";
import type { CallOptions } from "../options.js";
import type { Plain } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { type Chunks, fileRequests, upload } from "../transport/transfer.js";
import type { GroupImport } from "./feed-types.js";
import type { Room } from "./types.js";

const rpc = ChatStoreService.method;
const ROOMS_PER_FRAME = 128;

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
  const requests = fileRequests(first, chunks);
  const probe = () =>
    connection.unary(rpc.getRoom, { room: first.room }, options).catch(ignoring("ROOM_NOT_FOUND"));
  return (await upload(connection, rpc.importRoom, { requests, probe }, options)).room as Room;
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
  const probe = () => connection.unary(rpc.listRooms, { pageSize: 1 }, options);
  await upload(connection, rpc.importMarkers, { requests: request.pieces, probe }, options);
}

export async function importGroup(
  connection: Connection,
  request: GroupImport,
  options?: CallOptions,
): Promise<void> {
  requireKnown("request", request, ["group", "pieces", "restore"]);
  if (typeof request.pieces !== "object") throw invalidField("pieces", "must be a stream or an array");
  // With no position, this is sure to change nothing.
  const probe = () =>
    connection
      .unary(rpc.commitPosition, { group: request.group }, options)
      .catch(ignoring("GROUP_NOT_FOUND", "INVALID_FIELD"));
  await upload(connection, rpc.importGroup, { requests: groupRequests(request), probe }, options);
}

async function* groupRequests({ group, pieces, restore }: GroupImport): AsyncGenerator<object> {
  let empty = true;
  for await (const piece of pieces) {
    requireKnown("pieces", piece, ["prefix", "rooms", "facts"]);
    const { prefix, rooms = [], facts } = piece;
    if (!Array.isArray(rooms)) throw invalidField("rooms", "must be an array");
    for (let at = 0; empty || at < rooms.length; at += ROOMS_PER_FRAME, empty = false)
      yield { group, prefix, rooms: rooms.slice(at, at + ROOMS_PER_FRAME), ...(empty && { facts, restore }) };
  }
  if (empty) throw invalidField("pieces", "must not be empty, since the first gives the prefix");
}
