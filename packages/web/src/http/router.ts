import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import { messageOf } from "@postroom/shared/text";
import type { Logger } from "pino";
import { type WebSocket, WebSocketServer } from "ws";
import type { WebConf } from "../conf.js";
import { follow } from "../live/follow.js";
import { Tab } from "../live/tab.js";
import { away, Failure, failureOf } from "../problem.js";
import type { Upstreams } from "../upstream.js";
import { Calls } from "./calls.js";
import { Files } from "./files.js";
import { SAFETY_HEADERS, type Site } from "./site.js";

/** Room for a session's name and a token. */
const SOCKET_MESSAGE_BYTES_MAX = 8192;

/**
 * Checks each request, and hands it to the files, the calls or a stream. A stream is a WebSocket because a browser
 * makes only six HTTP/1.1 connections to a host, so that a seventh tab would hang.
 */
export class Router {
  readonly #conf: WebConf;
  readonly #site: Site;
  readonly #upstreams: Upstreams;
  readonly #log: Logger;
  readonly #files = new Files();
  readonly #calls: Calls;
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: SOCKET_MESSAGE_BYTES_MAX });

  constructor(conf: WebConf, site: Site, upstreams: Upstreams, log: Logger) {
    this.#conf = conf;
    this.#site = site;
    this.#upstreams = upstreams;
    this.#log = log;
    this.#calls = new Calls(conf, upstreams);
  }

  async request(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of Object.entries(SAFETY_HEADERS)) response.setHeader(name, value);
    const [path = ""] = (request.url ?? "").split("?");
    const wanted = request.method === "GET" || request.method === "HEAD" ? "file" : "call";
    try {
      this.#site.check(request, wanted);
      if (wanted === "file") this.#files.serve(path, request, response);
      else if (request.method === "POST") await this.#calls.answer(path, request, response);
      else throw new Failure("refused", "only GET and POST are served", 405);
    } catch (error) {
      if (response.headersSent || request.socket.destroyed) return void response.destroy();
      const { status, problem } = this.#explain(error);
      response.writeHead(status, { "content-type": wanted === "file" ? "text/plain" : "application/json" });
      response.end(wanted === "file" ? `${problem.message}\n` : JSON.stringify(problem));
    }
  }

  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    socket.on("error", () => socket.destroy());
    try {
      this.#site.check(request, "call");
      if (request.url !== "/api/follow") throw new Failure("missing", "there is no such stream");
      this.#sockets.handleUpgrade(request, socket, head, (opened) => void this.#stream(opened));
    } catch (error) {
      socket.end(`HTTP/1.1 ${this.#explain(error).status} Refused\r\n\r\n`, () => socket.destroy());
    }
  }

  closeStreams(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
  }

  async #stream(socket: WebSocket): Promise<void> {
    const { streams_max } = this.#conf;
    const tab = new Tab(socket, this.#conf);
    try {
      if (this.#sockets.clients.size > streams_max) {
        throw away("page", `too many tabs are open; streams_max is ${streams_max}`);
      }
      await follow(tab, this.#upstreams.board, this.#conf);
    } catch (error) {
      if (!tab.gone.aborted) await tab.send({ type: "problem", problem: this.#explain(error).problem });
    } finally {
      tab.close();
    }
  }

  #explain(error: unknown): Failure {
    const failure = failureOf(error);
    if (failure) return failure;
    this.#log.error({ problem: messageOf(error) }, "a request failed");
    return away("page", "the page's server failed; its log has the cause", 500);
  }
}
