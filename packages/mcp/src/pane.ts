import { randomUUID } from "node:crypto";
import type { Agent, BoardClient, BoardPost, CallOptions, NewPost, Posted } from "@postroom/client";
import type { Identity } from "@postroom/client/agent/identity";
import { allAgents, arrayOf, type Listed } from "@postroom/client/agent/lists";
import type { Status } from "@postroom/client/agent/questions";
import { findPost, mintThreadId } from "@postroom/client/agent/threads";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import { ToolError } from "./problems.js";

/** A post without the fields that its pane gives it. */
export type Draft = Omit<NewPost, "session" | "paneId" | "persona" | "idempotencyKey">;
export type Sent = Posted & { readonly threadId: string };

const KEPT_KEYS_MAX = 64;

/** The agent that this server speaks for, and its way to the board. */
export class Pane {
  readonly board: BoardClient;
  readonly session: string;
  readonly id: string;
  #persona: string | undefined;
  #joined = false;
  /** The idempotency keys of drafts that may be sent again, by draft. */
  readonly #keys = new LRUCache<string, string>({ max: KEPT_KEYS_MAX });

  constructor(board: BoardClient, session: string, { paneId, persona }: Identity) {
    this.board = board;
    this.session = session;
    this.id = paneId;
    this.#persona = persona;
  }

  /** The fields that name this pane in a request. */
  get own(): { session: string; paneId: string } {
    return { session: this.session, paneId: this.id };
  }

  /**
   * Puts the agent on the board under its name, once. It is done by the first tool call and not at the start,
   * because agent programs also start a server just to see that it works.
   */
  async join(call: CallOptions): Promise<void> {
    if (this.#joined) return;
    const known = await this.self(call);
    this.#persona ??= known?.persona ?? this.id;
    const status = known && known.state !== "left" ? known : { state: "working", note: "" };
    if (status !== known || known.persona !== this.#persona) {
      // A token that may only read still serves the tools that only read.
      await this.setStatus(status, call).catch((error) => {
        if (!isRefusal(error, "FORBIDDEN")) throw error;
      });
    }
    this.#joined = true;
  }

  /** An agent whose program has ended would otherwise be listed as silent. What it said of itself stands. */
  async leave(call: CallOptions): Promise<void> {
    const self = this.#joined ? await this.self(call) : undefined;
    if (self?.state === "working") await this.setStatus({ state: "left", note: self.note }, call);
  }

  agents(call: CallOptions): Promise<Listed<Agent>[]> {
    return allAgents(this.board, this.session, call);
  }

  async self(call: CallOptions): Promise<Agent | undefined> {
    return (await this.agents(call)).find(({ paneId }) => paneId === this.id);
  }

  async setStatus({ state, note }: Status, call: CallOptions): Promise<void> {
    await this.board.setStatus({ ...this.own, persona: this.#persona, state, note }, call);
  }

  /** Posts a draft, in a new thread unless it names one. Sending it again adds nothing, until it is settled. */
  async send(draft: Draft, call: CallOptions): Promise<Sent> {
    const words = JSON.stringify(draft);
    const idempotencyKey = this.#keys.get(words) ?? randomUUID();
    this.#keys.set(words, idempotencyKey);
    const threadId = draft.threadId || mintThreadId(this.id, idempotencyKey);
    const post = { ...draft, ...this.own, persona: this.#persona, threadId, idempotencyKey };
    return { ...(await this.board.post(post, call)), threadId };
  }

  /** From now on, an equal draft is a new post. */
  settle(draft: Draft): void {
    this.#keys.delete(JSON.stringify(draft));
  }

  async post(ordinal: number, call: CallOptions): Promise<BoardPost> {
    const post = await findPost(this.board, { session: this.session, ordinal }, call);
    if (post) return post;
    throw new ToolError(
      `There is no post #${ordinal}, or it has expired. Call catch_up to see the newest posts.`,
    );
  }

  /** Up to `limit` posts of the record. */
  posts(
    request: Parameters<BoardClient["listPosts"]>[0] & { readonly limit: number },
    call: CallOptions,
  ): Promise<BoardPost[]> {
    return arrayOf(this.board.listPosts({ ...request, session: this.session }, call));
  }
}
