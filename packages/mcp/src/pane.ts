import { randomUUID } from "node:crypto";
import type { Agent, BoardClient, BoardPost, CallOptions, NewPost, Posted } from "@postroom/client";
import { allAgents, arrayOf, type Listed } from "@postroom/client/agent/lists";
import { findPost, mintThreadId } from "@postroom/client/agent/threads";
import type { LRUCache } from "lru-cache";
import type { Caller } from "./callers.js";
import { ToolError } from "./problems.js";

/** A post without the fields that its pane gives it. */
export type Draft = Omit<NewPost, "session" | "paneId" | "persona" | "subagent" | "idempotencyKey">;
export type Sent = Posted & { readonly threadId: string };
type Seen = Awaited<ReturnType<BoardClient["report"]>>;
type Status = Pick<Parameters<BoardClient["setStatus"]>[0], "state" | "note" | "questionOrdinal">;

/** What all calls share. */
export interface Link {
  readonly board: BoardClient;
  readonly session: string;
  /** The idempotency keys of drafts that may be sent again, by sender and draft. */
  readonly keys: LRUCache<string, string>;
}

/** The agent that one call speaks for, and its way to the board. */
export class Pane {
  readonly board: BoardClient;
  readonly session: string;
  /** Empty for a reader to whom the board has given no pane. */
  readonly id: string;
  /** What the board said of it when the call began. */
  readonly seen: Seen | undefined;
  readonly #keys: Link["keys"];
  readonly #caller: Caller;

  constructor({ board, session, keys }: Link, caller: Caller, id: string, seen?: Seen) {
    this.board = board;
    this.session = session;
    this.id = id;
    this.seen = seen;
    this.#keys = keys;
    this.#caller = caller;
  }

  /** The fields that name this pane in a request. */
  get own(): { session: string; paneId: string } {
    return { session: this.session, paneId: this.id };
  }

  /** A subagent posts and claims under its parent's name. The inbox and the state are the parent's alone. */
  get isSubagent(): boolean {
    return this.#caller.subagent !== "";
  }

  agents(call: CallOptions): Promise<Listed<Agent>[]> {
    return allAgents(this.board, this.session, call);
  }

  /** The agent as it is now. */
  async self(call: CallOptions): Promise<Agent | undefined> {
    return (await this.board.report({ ...this.#caller, session: this.session, event: "look" }, call)).agent;
  }

  async setStatus(status: Status, call: CallOptions): Promise<void> {
    await this.board.setStatus({ ...this.own, ...status }, call);
  }

  /** Posts a draft, in a new thread unless it names one. Sending it again adds nothing, until it is settled. */
  async send(draft: Draft, call: CallOptions): Promise<Sent> {
    const words = this.#wordsOf(draft);
    const idempotencyKey = this.#keys.get(words) ?? randomUUID();
    this.#keys.set(words, idempotencyKey);
    const threadId = draft.threadId || mintThreadId(this.id, idempotencyKey);
    const persona = this.seen?.agent?.persona ?? (this.#caller.persona || this.id);
    const post = { ...draft, ...this.own, persona, subagent: this.isSubagent, threadId, idempotencyKey };
    return { ...(await this.board.post(post, call)), threadId };
  }

  /** From now on, an equal draft is a new post. */
  settle(draft: Draft): void {
    this.#keys.delete(this.#wordsOf(draft));
  }

  /** The open questions that `isWanted`, oldest first. */
  async questions(isWanted: (question: BoardPost) => boolean, call: CallOptions): Promise<BoardPost[]> {
    const wanted: BoardPost[] = [];
    for await (const question of this.board.listQuestions({ session: this.session }, call))
      if (isWanted(question)) wanted.push(question);
    return wanted;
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

  #wordsOf(draft: Draft): string {
    return JSON.stringify([this.id, this.#caller.subagent, draft]);
  }
}
