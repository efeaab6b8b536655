import type { Http2Session, IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import type { Server } from "@grpc/grpc-js";

/** Node allows a connection 1,000 resets and 33 more each second. The typed client stays under 500 and 25. */
const RESETS_MAX = 750;
const RESETS_REGAINED_PER_MS = 0.025;

interface StreamHandling {
  _streamHandler(interceptors: unknown, stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void;
}

/**
 * Past its limit on resets, Node drops a connection with all its calls. A connection that nears it is sent a graceful
 * GOAWAY instead: its calls go on and may all be cancelled, and a gRPC client makes its next ones on a new
 * connection. This wraps a private method of the pinned grpc-js. Call it last before the server listens.
 */
export function retireResettingConnections(server: Server): void {
  const counts = new WeakMap<Http2Session, { resets: number; atMs: number } | "retired">();
  const noteReset = (session: Http2Session): void => {
    const atMs = performance.now();
    const last = counts.get(session) ?? { resets: 0, atMs };
    if (last === "retired" || session.destroyed) return;
    const resets = Math.max(0, last.resets - (atMs - last.atMs) * RESETS_REGAINED_PER_MS) + 1;
    counts.set(session, resets < RESETS_MAX ? { resets, atMs } : "retired");
    if (resets >= RESETS_MAX) session.goaway();
  };
  const handling = server as unknown as StreamHandling;
  const handle = handling._streamHandler.bind(server);
  handling._streamHandler = (interceptors, stream, headers) => {
    const { session } = stream;
    // Unlike "close", this comes before the next reset of the same read is counted.
    if (session) stream.once("aborted", () => noteReset(session));
    handle(interceptors, stream, headers);
  };
}
