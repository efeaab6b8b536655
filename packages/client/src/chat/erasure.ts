import type * as wire from "@postroom/contracts/chat";
import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { interrupted } from "../errors.js";
import type { CallOptions } from "../options.js";
import { decode, encode, type Plain, type Request } from "../plain.js";
import { Backoff } from "../transport/backoff.js";
import type { Connection } from "../transport/connection.js";

const rpc = ChatStoreService.method;

export type MemberErasure = Plain<wire.EraseMemberResponse>;
export type Compaction = Plain<wire.CompactResponse>;

interface ProgressOptions<Progress> extends CallOptions {
  /** Hears the counts a few times a second. After a break they start again, for what was still left. */
  onProgress?(progress: Progress): void;
}
export type EraseMemberOptions = ProgressOptions<MemberErasure>;
export type CompactOptions = ProgressOptions<Compaction>;

type JobMethod = typeof rpc.eraseMember | typeof rpc.compact;

/** Follows a long call that is safe to repeat to its last frame, and makes it again after a break. */
export async function runJob<Progress extends MemberErasure | Compaction>(
  connection: Connection,
  method: JobMethod,
  request: unknown,
  { onProgress, ...options }: ProgressOptions<Progress> = {},
): Promise<Progress> {
  const encoded = encode(method.input, request);
  const lifetime = connection.lifetime(options);
  const backoff = new Backoff();
  try {
    for (;;) {
      const attempt = connection.attempt(method, lifetime, encoded);
      try {
        for (let frame = await attempt.read(); frame; frame = await attempt.read()) {
          const progress = decode(method.output, frame) as Progress;
          onProgress?.(progress);
          if (progress.done) return progress;
        }
        throw interrupted(attempt.replica.address, "the server ended the stream");
      } catch (error) {
        await connection.recover(error, attempt, lifetime, backoff);
      } finally {
        attempt.cancel();
      }
    }
  } finally {
    lifetime.release();
  }
}

/** It learns which room has the name first, so that a retry cannot destroy one that was opened meanwhile. */
export async function destroyRoom(
  connection: Connection,
  request: Request<wire.DestroyRoomRequest, "room">,
  options: CallOptions | undefined,
): Promise<Plain<wire.DestroyRoomResponse>> {
  // Encoding refuses a malformed request before any field of it is used.
  encode(rpc.destroyRoom.input, request);
  if (request.dryRun || request.createdMs !== undefined)
    return connection.unary(rpc.destroyRoom, request, options);
  const { room } = await connection.unary(rpc.destroyRoom, { ...request, dryRun: true }, options);
  if (!room) return {};
  const destroyed = await connection.unary(
    rpc.destroyRoom,
    { ...request, createdMs: room.createdMs },
    options,
  );
  return { room: destroyed.room ?? room };
}

/** For a read of history that a trim has overtaken, and which would otherwise skip messages unnoticed. */
export function trimmedAhead(room: string, throughSeq: number): Refusal {
  const detail = `the room ${quote(room)} was trimmed through seq ${throughSeq} while it was read; go on after that seq`;
  return new Refusal("HISTORY_CHANGED", detail, { room, trimmed_through_seq: throughSeq });
}

/** Whether a call was refused because the room that its seqs belong to was destroyed. */
export function saysDestroyed(error: unknown): error is Refusal {
  return isRefusal(error, "HISTORY_CHANGED") && error.metadata.destroyed === "true";
}

/** Ends a loop over one room, whether or not another has its name by now. */
export function roomGone(room: string): Refusal {
  return new Refusal("ROOM_NOT_FOUND", `the room ${quote(room)} was destroyed`, { room });
}
