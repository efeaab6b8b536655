import type { DescMessage } from "@bufbuild/protobuf";
import { UINT32_MAX, whole } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { decode, encode } from "../plain.js";
import { Backoff } from "../transport/backoff.js";
import { type Connection, type Method, onlyResponse, type Response } from "../transport/connection.js";

interface Rules<Out extends DescMessage> {
  /** Whether an answer ends the wait before its time. `signal` aborts when the call is over. */
  isFinal(response: Response<Out>, signal: AbortSignal): boolean | Promise<boolean>;
  /** Whether a refusal only says "not yet". It is thrown once the wait is over. */
  isNotYet?(error: unknown): boolean;
}

/** Repeats a call that waits, until an answer is final or `waitMs` is over. Each attempt waits for the time left. */
export async function longPoll<Out extends DescMessage>(
  connection: Connection,
  method: Method<Out>,
  request: { readonly waitMs?: number },
  options: CallOptions | undefined,
  { isFinal, isNotYet }: Rules<Out>,
): Promise<Response<Out>> {
  const waitMs = request?.waitMs === Infinity ? Infinity : whole("waitMs", request?.waitMs ?? 0);
  const endMs = performance.now() + waitMs;
  const leftMs = (): number => Math.min(Math.max(0, Math.ceil(endMs - performance.now())), UINT32_MAX);
  const lifetime = connection.lifetime(options, waitMs + connection.settings.timeoutMs);
  const backoff = new Backoff();
  try {
    // The first call does not wait. Its answer shows that the board is there, so that a client without
    // `waitForServer` takes a later break for a restart. Nor does the first after a break, so that `isFinal` sees
    // what happened meanwhile.
    for (let waits = false; ; ) {
      const encoded = encode(method.input, { ...request, waitMs: waits ? leftMs() : 0 });
      const attempt = connection.attempt(method, lifetime, encoded);
      try {
        const response = decode<Out>(method.output, await onlyResponse(attempt));
        if (leftMs() === 0 || (await isFinal(response, lifetime.signal))) return response;
      } catch (error) {
        if (leftMs() === 0 || !isNotYet?.(error)) {
          await connection.recover(error, attempt, lifetime, backoff);
          waits = false;
          continue;
        }
      }
      if (waits) backoff.reset();
      waits = true;
    }
  } finally {
    lifetime.release();
  }
}
