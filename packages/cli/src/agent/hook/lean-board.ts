import type { ClientHttp2Session } from "node:http2";
import { setTimeout as delay } from "node:timers/promises";
import type { ClientOptions } from "@postroom/client";
import type { Whereabouts } from "@postroom/client/agent/identity";
import type { ProjectFile } from "@postroom/client/agent/project";
import {
  type Agent,
  FieldReader,
  FieldWriter,
  type Init,
  PLAIN_CODECS,
  type PlainMessages,
} from "@postroom/contracts/plain-board";
import { messageOf } from "@postroom/shared/text";
import { dial } from "./dial.js";

/** Who makes a report. These and those of `Happening` are fields of a ReportRequest. */
export interface Reporter extends Whereabouts {
  readonly conversation: string;
}

export interface Happening {
  readonly event: string;
  readonly ageMs?: number;
  readonly subagent?: string;
  readonly noSubagents?: boolean;
  readonly note?: string;
  readonly holdMs?: number;
  readonly edits?: readonly ProjectFile[];
}

type Method = "Report" | "MarkRead" | "AwaitWake" | "ListAgents";
type RequestOf<Name extends Method> = Init<PlainMessages[`postroom.board.v1.${Name}Request`]>;
type ResponseOf<Name extends Method> = PlainMessages[`postroom.board.v1.${Name}Response`];

/** How long one replica has to answer before the next is asked too. */
const HEAD_START_MS = 100;
const PAGE_SIZE = 1000;
const POSTS_MAX = 20;
const PREFIX_BYTES = 5;

/** The few calls that a hook makes. Loading the typed client, or even protobuf-es alone, takes longer than a hook may. */
export class LeanBoard {
  readonly #connection: ClientHttp2Session;
  readonly #token: string | undefined;
  readonly #session: string;

  private constructor(connection: ClientHttp2Session, token: string | undefined, session: string) {
    this.#connection = connection;
    this.#token = token?.trim();
    this.#session = session;
  }

  /** Of several replicas, gives the first that answers. `signal` closes the connection, and fails its calls. */
  static async open(options: ClientOptions, session: string, signal?: AbortSignal): Promise<LeanBoard> {
    const addresses = String(options.address)
      .split(/[\s,]+/)
      .filter(Boolean);
    let isChosen = false;
    const attempts = addresses.map(async (address, place) => {
      if (place > 0) await delay(place * Math.min(HEAD_START_MS, (3 * HEAD_START_MS) / addresses.length));
      if (isChosen) throw new Error("another has answered");
      const board = new LeanBoard(await dial(address, options.tls, signal), options.token, session);
      if (addresses.length > 1) await board.#call("ListAgents", { pageSize: 1 });
      isChosen = true;
      return board;
    });
    return Promise.any(attempts).catch(({ errors }: AggregateError) => {
      const problems = errors.map((cause, place) => `${addresses[place]}: ${messageOf(cause)}`);
      throw new Error(problems.join("; ") || "the address is empty");
    });
  }

  report(by: Reporter, what: Happening): Promise<ResponseOf<"Report">> {
    return this.#call("Report", { ...by, ...what, limit: POSTS_MAX });
  }

  async markRead(paneId: string, ordinal: number): Promise<void> {
    await this.#call("MarkRead", { paneId, ordinal });
  }

  awaitWake(paneId: string, waiter: number, waitMs: number): Promise<ResponseOf<"AwaitWake">> {
    return this.#call("AwaitWake", { paneId, waiter, waitMs });
  }

  async listAgents(): Promise<Agent[]> {
    const agents: Agent[] = [];
    let pageToken = "";
    do {
      const page = await this.#call("ListAgents", { pageSize: PAGE_SIZE, pageToken });
      agents.push(...page.agents);
      pageToken = page.nextPageToken;
    } while (pageToken);
    return agents;
  }

  async #call<Name extends Method>(method: Name, request: RequestOf<Name>): Promise<ResponseOf<Name>> {
    const { write } = PLAIN_CODECS[`postroom.board.v1.${method as Method}Request`];
    const { read } = PLAIN_CODECS[`postroom.board.v1.${method as Method}Response`];
    const frame = new FieldWriter().encode(write, { ...request, session: this.#session }, PREFIX_BYTES);
    frame.fill(0, 0, 1).writeUInt32BE(frame.length - PREFIX_BYTES, 1);
    const response = (await this.#exchange(method, frame)).subarray(PREFIX_BYTES);
    return read(new FieldReader(response), response.length) as ResponseOf<Name>;
  }

  #exchange(method: Method, frame: Buffer): Promise<Buffer> {
    const stream = this.#connection.request({
      ":method": "POST",
      ":path": `/postroom.board.v1.BoardService/${method}`,
      "content-type": "application/grpc",
      te: "trailers",
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
    });
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      const headers: Record<string, unknown> = {};
      stream
        .on("response", (first) => Object.assign(headers, first))
        .on("trailers", (last) => Object.assign(headers, last))
        .on("data", (chunk: Buffer) => chunks.push(chunk))
        .on("error", (error: Error) => reject(error.cause ?? error))
        .on("close", () => {
          const { "grpc-status": code, "grpc-message": problem = "no answer" } = headers;
          if (code === "0") resolve(Buffer.concat(chunks));
          else reject(new Error(decodeURIComponent(String(problem))));
        })
        .end(frame);
    });
  }
}
