import type * as wire from "@postroom/contracts/chat";
import { ChatStoreService } from "@postroom/contracts/chat";
import { isRefusal } from "@postroom/shared/refusal";
import { endedEarly } from "../errors.js";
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

/**
 * Follows a long call that is safe to repeat to its last frame, and makes it again after a break. The work may take any
 * time, but a store that only refuses it is given no longer than another call would give it.
 */
export async function runJob<Progress extends MemberErasure | Compaction>(
  connection: Connection,
  method: JobMethod,
  request: unknown,
  { onProgress, ...options }: ProgressOptions<Progress> = {},
): Promise<Progress> {
  const encoded = encode(method.input, request);
  const lifetime = connection.lifetime(options);
  const backoff = new Backoff();
  const patienceMs = options.timeoutMs ?? connection.settings.timeoutMs;
  let refusedSinceMs: number | undefined;
  try {
    for (;;) {
      const startedMs = performance.now();
      const attempt = connection.attempt(method, lifetime, encoded);
      try {
        for (let frame = await attempt.read(); frame; frame = await attempt.read()) {
          const progress = decode(method.output, frame) as Progress;
          onProgress?.(progress);
          if (progress.done) return progress;
        }
        throw endedEarly(attempt.replica.address);
      } catch (error) {
        const nowMs = performance.now();
        if (nowMs - startedMs > patienceMs) refusedSinceMs = undefined;
        if (isRefusal(error, "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN")) {
          refusedSinceMs ??= nowMs;
          if (nowMs - refusedSinceMs > patienceMs) throw error;
        }
        await connection.recover(error, attempt, lifetime, backoff);
      } finally {
        attempt.cancel();
      }
    }
  } finally {
    lifetime.release();
  }
}

/**
 * A dry run first learns the room's `createdMs`, and the real call names it. So a retry cannot destroy a new room
 * that was opened under the same name meanwhile.
 */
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
