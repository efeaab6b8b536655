import type { ClientHttp2Session } from "node:http2";
import { setTimeout as delay } from "node:timers/promises";
import type { Agent, ClientOptions } from "@postroom/client";
import type { Briefed } from "@postroom/client/agent/briefing";
import type { Whereabouts } from "@postroom/client/agent/identity";
import type { ProjectFile } from "@postroom/client/agent/project";
import type { QuotedPost } from "@postroom/client/agent/quoting";
import { messageOf } from "@postroom/shared/text";
import { dial } from "./dial.js";
import { encode, Fields, type Values } from "./fields.js";

export type HookAgent = Briefed["agent"] & Pick<Agent, "state" | "host" | "process">;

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

/** A file that was to be edited, and who holds it. */
export interface Obstacle {
  readonly file: string;
  readonly paneId: string;
  readonly persona: string;
  /** Empty for a plain claim. */
  readonly taskId: string;
}

export interface Reported extends Pick<Briefed, "claims" | "tasks"> {
  readonly agent: HookAgent | undefined;
  readonly posts: readonly QuotedPost[];
  readonly obstacles: readonly Obstacle[];
}

/** How long one replica has to answer before the next is asked too. */
const HEAD_START_MS = 100;
const PAGE_SIZE = 1000;
const POSTS_MAX = 20;
const PREFIX_BYTES = 5;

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
      if (addresses.length > 1) await board.#call("ListAgents", { 2: 1 });
      isChosen = true;
      return board;
    });
    return Promise.any(attempts).catch(({ errors }: AggregateError) => {
      const problems = errors.map((cause, place) => `${addresses[place]}: ${messageOf(cause)}`);
      throw new Error(problems.join("; ") || "the address is empty");
    });
  }

  async report(by: Reporter, what: Happening): Promise<Reported> {
    const response = await this.#call("Report", {
      2: what.event,
      3: by.paneId,
      4: by.persona,
      5: by.conversation,
      7: what.ageMs,
      8: by.ancestors,
      9: by.program,
      10: by.host,
      11: by.process,
      12: by.folder,
      13: by.project,
      14: what.subagent,
      15: what.noSubagents,
      16: what.note,
      17: what.holdMs,
      18: POSTS_MAX,
      19: what.edits?.map(({ project, path }) => encode({ 1: project, 2: path })),
    });
    return {
      agent: response.messages(1).map(agentOf)[0],
      posts: response.messages(2).map(postOf),
      claims: response.messages(3).map((claim) => ({ name: claim.text(1) })),
      tasks: response
        .messages(6)
        .map((task) => ({ id: task.text(1), title: task.text(2), state: task.text(6) })),
      obstacles: response.messages(7).map(obstacleOf),
    };
  }

  async markRead(paneId: string, ordinal: number): Promise<void> {
    await this.#call("MarkRead", { 2: paneId, 3: ordinal });
  }

  async awaitWake(paneId: string, waiter: number, waitMs: number): Promise<{ wake: boolean; over: boolean }> {
    const response = await this.#call("AwaitWake", { 2: paneId, 3: waiter, 4: waitMs });
    return { wake: response.number(1) > 0, over: response.number(2) > 0 };
  }

  async listAgents(): Promise<HookAgent[]> {
    const agents: HookAgent[] = [];
    let pageToken = "";
    do {
      const page = await this.#call("ListAgents", { 2: PAGE_SIZE, 3: pageToken });
      agents.push(...page.messages(1).map(agentOf));
      pageToken = page.text(2);
    } while (pageToken);
    return agents;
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
          else reject(new Error(decodeURIComponent(String(problem))));
        })
        .end(Buffer.concat([prefix, message]));
    });
  }
}

function agentOf(agent: Fields): HookAgent {
  return {
    paneId: agent.text(1),
    persona: agent.text(2),
    state: agent.text(3),
    note: agent.text(4),
    unread: agent.number(7),
    questionOrdinals: agent.numbers(10),
    host: agent.text(15),
    process: agent.text(16),
  };
}

function obstacleOf(claim: Fields): Obstacle {
  return { paneId: claim.text(2), persona: claim.text(3), file: claim.text(7), taskId: claim.text(9) };
}

function postOf(post: Fields): QuotedPost {
  return {
    paneId: post.text(2),
    persona: post.text(3),
    kind: post.text(4),
    text: post.text(5),
    toPaneId: post.text(8),
    toPersona: post.text(9),
    ordinal: post.number(10),
    arrivedMs: post.number(11),
    replyTo: post.number(14),
    toPaneIds: post.texts(15),
    person: post.number(17) > 0,
    answered: post.numbers(18),
    cutBytes: post.number(19),
    subagent: post.number(20) > 0,
  };
}
