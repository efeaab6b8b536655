import { ChatStoreService } from "@postroom/contracts/chat";
import { invalidField, isRefusal } from "@postroom/shared/refusal";
import { requireKnown } from "../arguments.js";
import { mayHaveLanded } from "../errors.js";
import type { CallOptions } from "../options.js";
import { encode } from "../plain.js";
import type { Attempt } from "../transport/attempt.js";
import { type Connection, onlyResponse } from "../transport/connection.js";
import type { GroupImport } from "./feed-types.js";

const rpc = ChatStoreService.method;
const ROOMS_PER_FRAME = 128;

/** A group that is gone after a lost answer counts as deleted. */
export async function deleteGroup(
  connection: Connection,
  request: unknown,
  options?: CallOptions,
): Promise<void> {
  let unsure = false;
  try {
    await connection.unary(rpc.deleteGroup, request, options, (error) => {
      unsure ||= mayHaveLanded(error);
    });
  } catch (error) {
    if (!unsure || !isRefusal(error, "GROUP_NOT_FOUND")) throw error;
  }
}

export async function importGroup(
  connection: Connection,
  request: GroupImport,
  options?: CallOptions,
): Promise<void> {
  requireKnown("request", request, ["group", "pieces", "restore"]);
  if (typeof request.pieces !== "object") throw invalidField("pieces", "must be a stream or an array");
  const lifetime = connection.lifetime(options);
  try {
    // The pieces can be read only once, so a call that is sure to change nothing finds a working replica first.
    await connection.unary(rpc.commitPosition, { group: request.group }, options).catch((error: unknown) => {
      if (!isRefusal(error, "GROUP_NOT_FOUND", "INVALID_FIELD")) throw error;
    });
    const attempt = connection.attempt(rpc.importGroup, lifetime);
    send(attempt, request).catch((error: unknown) => attempt.cancel(error));
    await onlyResponse(attempt);
  } finally {
    lifetime.release();
  }
}

async function send(attempt: Attempt, { group, pieces, restore }: GroupImport): Promise<void> {
  let empty = true;
  for await (const piece of pieces) {
    requireKnown("pieces", piece, ["prefix", "rooms", "facts"]);
    const { prefix, rooms = [], facts } = piece;
    if (!Array.isArray(rooms)) throw invalidField("rooms", "must be an array");
    for (let at = 0; attempt.open && (empty || at < rooms.length); at += ROOMS_PER_FRAME, empty = false)
      await attempt.write(
        encode(rpc.importGroup.input, {
          group,
          prefix,
          rooms: rooms.slice(at, at + ROOMS_PER_FRAME),
          ...(empty && { facts, restore }),
        }),
      );
    if (!attempt.open) return;
  }
  if (empty) throw invalidField("pieces", "must not be empty, since the first gives the prefix");
  attempt.end();
}
