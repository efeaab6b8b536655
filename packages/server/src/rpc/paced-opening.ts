import type { IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import type { Server } from "@grpc/grpc-js";
import type { Turns } from "./turns.js";

interface StreamHandling {
  _streamHandler(interceptors: unknown, stream: ServerHttp2Stream, headers: IncomingHttpHeaders): void;
}

/**
 * Makes each new call to one of `paths` wait for a turn, so that thousands that arrive together do not hold
 * the event loop. Most of that cost comes before any interceptor runs, so this wraps a private method of the
 * pinned grpc-js. Call it before the server listens.
 */
export function paceOpening(server: Server, paths: ReadonlySet<string>, turns: Turns): void {
  const handling = server as unknown as StreamHandling;
  const handle = handling._streamHandler.bind(server);
  const openInTurn: typeof handle = async (interceptors, stream, headers) => {
    // A reset while the call waits would otherwise be an unhandled error.
    stream.on("error", () => {});
    const socket = stream.session?.socket;
    await turns.next({ lane: "bulk", group: `${socket?.remoteAddress} ${socket?.remotePort}` });
    if (stream.closed || stream.destroyed) return;
    handle(interceptors, stream, headers);
    // A call with no request at all ends without being read, and grpc-js was not yet listening.
    if (stream.readableEnded) stream.emit("end");
  };
  handling._streamHandler = (interceptors, stream, headers) =>
    (paths.has(String(headers[":path"])) ? openInTurn : handle)(interceptors, stream, headers);
}
