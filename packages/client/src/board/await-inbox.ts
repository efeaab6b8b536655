import { BoardService, type GetInboxRequest } from "@postroom/contracts/board";
import { UINT32_MAX, whole } from "../arguments.js";
import type { CallOptions } from "../options.js";
import { decode, encode, type Request } from "../plain.js";
import { Backoff } from "../transport/backoff.js";
import { type Connection, onlyResponse } from "../transport/connection.js";
import type { PaneInbox } from "./types.js";

const { getInbox } = BoardService.method;

/** Asks for an inbox until it has a post or the wait is over. Each attempt waits only for the time left. */
export async function awaitInbox(
  connection: Connection,
  request: Request<GetInboxRequest, "paneId">,
  options: CallOptions | undefined,
): Promise<PaneInbox> {
  const waitMs = request?.waitMs === Infinity ? Infinity : whole("waitMs", request?.waitMs ?? 0);
  const endMs = performance.now() + waitMs;
  const leftMs = (): number => Math.min(Math.max(0, Math.ceil(endMs - performance.now())), UINT32_MAX);
  const lifetime = connection.lifetime(options, waitMs + connection.settings.timeoutMs);
  const backoff = new Backoff();
  // The first call does not wait. Its answer shows that the board is there, so that a client without
  // `waitForServer` takes a later break for a restart.
  let answered = false;
  try {
    for (;;) {
      const encoded = encode(getInbox.input, { ...request, waitMs: answered ? leftMs() : 0 });
      const attempt = connection.attempt(getInbox, lifetime, encoded);
      try {
        const inbox = decode(getInbox.output, await onlyResponse(attempt));
        if (inbox.posts.length > 0 || leftMs() === 0) return inbox;
        answered = true;
        backoff.reset();
      } catch (error) {
        await connection.recover(error, attempt, lifetime, backoff);
      }
    }
  } finally {
    lifetime.release();
  }
}
