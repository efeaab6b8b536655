import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { BoardClient } from "@postroom/client";
import { accessOf } from "../api/access.js";
import { digestCalls } from "../api/digest.js";
import type { Handler } from "../api/handler.js";
import { postCalls } from "../api/posts.js";
import { roomCalls } from "../api/rooms.js";
import { sessionCalls } from "../api/sessions.js";
import { taskCalls } from "../api/tasks.js";
import type { WebConf } from "../conf.js";
import { away, Failure, parseJson } from "../problem.js";
import { inSession } from "../protocol/common.js";
import type { Upstream, Upstreams } from "../upstream.js";

type Call<Answer = void> = (token: string, body: unknown, response: ServerResponse) => Promise<Answer>;

/** Answers the page's calls. The token comes in a header, so that no other site's request carries one. */
export class Calls {
  readonly #conf: WebConf;
  readonly #byPath = new Map<string, Call>();
  #inProgress = 0;

  constructor(conf: WebConf, { board, chat }: Upstreams) {
    this.#conf = conf;
    this.#add(board, { ...postCalls(conf), ...sessionCalls(conf), ...taskCalls(conf), ...digestCalls(conf) });
    this.#add(chat, roomCalls(conf));
    this.#addJson("checkToken", (token) => board.checkToken(token));
    this.#addJson("roomCheckToken", (token) => chat.checkToken(token));
    this.#addJson("access", (token) => accessOf(board, token));
    this.#addJson("roomAccess", (token) => accessOf(chat, token));
    // A browser is not told why a WebSocket failed, so the page then makes a plain call to the same path.
    this.#addJson("follow", async () => {});
    this.#byPath.set("/api/exportSession", (token, body, response) =>
      board.use(token, (client) => sendExport(client, body, response.setTimeout(conf.stall_ms))),
    );
  }

  async answer(path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = this.#byPath.get(path);
    if (!call) throw new Failure("missing", "there is no such call");
    const { calls_max, request_bytes_max } = this.#conf;
    if (this.#inProgress >= calls_max) {
      throw away("page", `too many calls are in progress; calls_max is ${calls_max}`);
    }
    this.#inProgress++;
    try {
      const token = request.headers.authorization?.replace(/^bearer +/i, "") ?? "";
      await call(token, await readJson(request, request_bytes_max), response);
    } finally {
      this.#inProgress--;
    }
  }

  #add<Client extends { close(): Promise<void> }>(
    upstream: Upstream<Client>,
    handlers: Readonly<Record<string, Handler<Client, unknown>>>,
  ): void {
    for (const [name, handle] of Object.entries(handlers)) {
      this.#addJson(name, (token, body, response) => {
        let attempt = new AbortController();
        const work = (client: Client): Promise<unknown> => {
          // A search that the person has typed past need not run to its end.
          response.once("close", () => client.close());
          return handle(client, body, () => attempt.signal);
        };
        return upstream.use(token, work, (error) => {
          attempt.abort(error);
          attempt = new AbortController();
        });
      });
    }
  }

  #addJson(name: string, answerOf: Call<unknown>): void {
    this.#byPath.set(`/api/${name}`, async (token, body, response) => {
      const answer = await answerOf(token, body, response);
      response.setTimeout(this.#conf.stall_ms);
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer ?? null));
    });
  }
}

async function readJson(request: IncomingMessage, bytesMax: number): Promise<unknown> {
  if (!/^application\/json\b/i.test(request.headers["content-type"] ?? "")) {
    throw new Failure("refused", "the request must be application/json", 415);
  }
  if (!(Number(request.headers["content-length"]) <= bytesMax)) {
    throw new Failure(
      "refused",
      `the request must state a length within request_bytes_max, ${bytesMax}`,
      413,
    );
  }
  return parseJson(Buffer.concat(await request.toArray()));
}

async function sendExport(board: BoardClient, body: unknown, response: ServerResponse): Promise<void> {
  const chunks = board.exportSession(inSession.parse(body));
  // A refusal comes in place of the first chunk, while it can still be given a status.
  const first = await chunks.next();
  response.writeHead(200, { "content-type": "application/x-ndjson" });
  if (!first.done) response.write(first.value);
  await pipeline(chunks, response);
}
