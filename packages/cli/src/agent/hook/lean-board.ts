import type { ClientHttp2Session } from "node:http2";
import { setTimeout as delay } from "node:timers/promises";
import type { Agent, BoardPost, ClientOptions } from "@postroom/client";
import type { Status } from "@postroom/client/agent/questions";
import type { QuotedPost } from "@postroom/client/agent/quoting";
import { messageOf } from "@postroom/shared/text";
import { dial } from "./dial.js";
import { encode, Fields, type Values } from "./fields.js";

export type HookAgent = Pick<Agent, "paneId" | "persona" | "state" | "note">;
export type HookPost = QuotedPost & Pick<BoardPost, "threadKey">;

/** How long one replica has to answer before the next is asked too. */
const HEAD_START_MS = 100;
const PAGE_SIZE = 1000;
const PREFIX_BYTES = 5;
const NOT_FOUND = "5";

class FailedCall extends Error {
  code: unknown;
}

/**
 * The few calls that a hook makes. Loading the typed client, or even the generated messages alone, takes
 * longer than a hook may, so these use the field numbers of board.proto, which never change.
 */
export class LeanBoard {
  readonly #connection: ClientHttp2Session;
  readonly #token: string | undefined;
  readonly #session: string;

  private constructor(connection: ClientHttp2Session, token: string | undefined, session: string) {
    this.#connection = connection;
    this.#token = token?.trim();
    this.#session = session;
  }

  /** Gives the first replica that lists the session's agents, and that list. */
  static async open(
    options: ClientOptions,
    session: string,
  ): Promise<{ board: LeanBoard; agents: HookAgent[] }> {
    const addresses = String(options.address)
      .split(/[\s,]+/)
      .filter(Boolean);
    const chosen = new AbortController();
    const attempts = addresses.map(async (address, place) => {
      const share = Math.min(HEAD_START_MS, (3 * HEAD_START_MS) / addresses.length);
      if (place > 0) await delay(place * share, undefined, { signal: chosen.signal });
      const board = new LeanBoard(await dial(address, options.tls), options.token, session);
      return { board, agents: (await board.#list("ListAgents")).map(agentOf) };
    });
    try {
      return await Promise.any(attempts);
    } catch (error) {
      const problems = (error as AggregateError).errors.map(
        (cause, i) => `${addresses[i]}: ${messageOf(cause)}`,
      );
      throw new Error(problems.join("; ") || "the address is empty");
    } finally {
      chosen.abort();
    }
  }

  async setStatus(paneId: string, persona: string, { state, note }: Status): Promise<void> {
    await this.#call("SetStatus", { 2: paneId, 3: state, 4: note, 5: persona });
  }

  async getInbox(paneId: string, limit: number): Promise<{ posts: HookPost[]; unread: number }> {
    const inbox = await this.#call("GetInbox", { 2: paneId, 3: limit });
    return { posts: inbox.messages(1).map(postOf), unread: inbox.number(3) };
  }

  async markRead(paneId: string, ordinal: number): Promise<void> {
    await this.#call("MarkRead", { 2: paneId, 3: ordinal });
  }

  async getThreadRoot(key: string): Promise<HookPost | undefined> {
    const response = await this.#call("GetThread", { 2: key, 3: 1 }).catch((error) => {
      if (error instanceof FailedCall && error.code === NOT_FOUND) return undefined;
      throw error;
    });
    return response?.messages(1)[0]?.messages(4).map(postOf)[0];
  }

  async releaseAll(paneId: string): Promise<void> {
    const own = (await this.#list("ListClaims")).filter((claim) => claim.text(2) === paneId);
    await Promise.all(own.map((claim) => this.#call("Release", { 2: paneId, 3: claim.text(1) })));
  }

  async #list(method: "ListAgents" | "ListClaims"): Promise<Fields[]> {
    const items: Fields[] = [];
    let pageToken = "";
    do {
      const page = await this.#call(method, { 2: PAGE_SIZE, 3: pageToken });
      items.push(...page.messages(1));
      pageToken = page.text(2);
    } while (pageToken);
    return items;
  }

  /** The session is field 1 of every request. */
  #call(method: string, values: Values): Promise<Fields> {
    const message = encode({ 1: this.#session, ...values });
    const prefix = Buffer.alloc(PREFIX_BYTES);
    prefix.writeUInt32BE(message.length, 1);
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
          if (code === "0") resolve(new Fields(Buffer.concat(chunks).subarray(PREFIX_BYTES)));
          else reject(Object.assign(new FailedCall(decodeURIComponent(String(problem))), { code }));
        })
        .end(Buffer.concat([prefix, message]));
    });
  }
}

function agentOf(agent: Fields): HookAgent {
  return { paneId: agent.text(1), persona: agent.text(2), state: agent.text(3), note: agent.text(4) };
}

function postOf(post: Fields): HookPost {
  return {
    paneId: post.text(2),
    persona: post.text(3),
    kind: post.text(4),
    text: post.text(5),
    toPaneId: post.text(8),
    toPersona: post.text(9),
    ordinal: post.number(10),
    arrivedMs: post.number(11),
    threadKey: post.text(12),
    replyTo: post.number(14),
  };
}
