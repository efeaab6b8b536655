import type * as wire from "@postroom/contracts/board";
import { BoardService } from "@postroom/contracts/board";
import { requireKnown } from "../arguments.js";
import type { Listing } from "../listing.js";
import type { CallOptions, ClientOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";
import { Connection } from "../transport/connection.js";
import { download, fileRequests, upload } from "../transport/transfer.js";
import type { InSession, SessionImport, Stats } from "./types.js";
import { WorkCalls } from "./work-calls.js";

const rpc = BoardService.method;

/**
 * A client of the board. It connects on first use, and reconnects, fails over and retries by itself. The calls on
 * whole sessions are here, and the classes that it extends have the rest.
 */
export class BoardClient extends WorkCalls {
  readonly #connection: Connection;

  constructor(options: ClientOptions) {
    const connection = new Connection(options);
    super(connection);
    this.#connection = connection;
  }

  /** `level` is that of this client's token. */
  async getStats(request: InSession = {}, options?: CallOptions): Promise<Stats & { level: string }> {
    const { stats, level } = await this.#connection.unary(rpc.getStats, request, options);
    return { ...(stats as Stats), level };
  }

  /** Deletes a session with all that it holds. */
  deleteSession(request: InSession, options?: CallOptions): Promise<Plain<wire.DeleteSessionResponse>> {
    return this.#connection.unary(rpc.deleteSession, request, options);
  }

  /** A session as JSON lines, in pieces. A break after the first piece is thrown, not retried. */
  async *exportSession(request: InSession = {}, options?: CallOptions): AsyncGenerator<Uint8Array, void> {
    for await (const { chunk } of download(this.#connection, rpc.exportSession, request, options))
      yield chunk;
  }

  /** Creates a session from an export, whole or not at all. A break on the way is thrown, not retried. */
  async importSession(
    request: SessionImport,
    options?: CallOptions,
  ): Promise<Plain<wire.ImportSessionResponse>> {
    requireKnown("request", request, ["session", "chunks"]);
    const { session, chunks } = request;
    const probe = () => this.getStats({ session }, options);
    const requests = fileRequests({ session }, chunks);
    return upload(this.#connection, rpc.importSession, { requests, probe }, options);
  }

  listSessions(request: Request<wire.ListSessionsRequest> = {}, options?: CallOptions): Listing<string> {
    return this.#connection.list(rpc.listSessions, request, options, (page) => page.sessions);
  }

  /** Ends the watches, and fails every other call still in progress. */
  async close(): Promise<void> {
    this.#connection.close();
  }
}
