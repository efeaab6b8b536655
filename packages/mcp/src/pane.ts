import { randomUUID } from "node:crypto";
import type { Agent, BoardClient, BoardPost, CallOptions, NewPost, Posted, Task } from "@postroom/client";
import { allAgents, arrayOf, type Listed, PAGE_SIZE } from "@postroom/client/agent/lists";
import type { Place } from "@postroom/client/agent/project";
import { findPost, mintThreadId } from "@postroom/client/agent/threads";
import type { LRUCache } from "lru-cache";
import type { Caller } from "./callers.js";
import { placeOf } from "./files.js";
import { ToolError } from "./problems.js";
import { type ToolCall, within } from "./time-limits.js";

/** A post without the fields that its pane gives it. */
export type Draft = Omit<NewPost, "session" | "paneId" | "persona" | "subagent" | "idempotencyKey">;
export type Sent = Posted & { readonly threadId: string };
type Seen = Awaited<ReturnType<BoardClient["report"]>>;
type TaskQuery = NonNullable<Parameters<BoardClient["listTasks"]>[0]> & { readonly limit?: number };
type Status = Pick<Parameters<BoardClient["setStatus"]>[0], "state" | "note" | "questionOrdinal">;

const UNDO_MS_MAX = 10_000;

/** What all calls share. */
export interface Link {
  readonly board: BoardClient;
  readonly session: string;
  /** The idempotency keys of writes that may be made again, by caller and content. */
  readonly keys: LRUCache<string, string>;
  /** What is still being taken back of calls that were given up. None rejects. */
  readonly undoing: Set<Promise<void>>;
}

/** The agent that one call speaks for, and its way to the board. */
export class Pane {
  readonly board: BoardClient;
  readonly session: string;
  /** Empty for a reader to whom the board has given no pane. */
  readonly id: string;
  /** What the board said of it when the call began. */
  readonly seen: Seen | undefined;
  readonly place: Place;
  readonly #keys: Link["keys"];
  readonly #undoing: Link["undoing"];
  readonly #caller: Caller;

  constructor({ board, session, keys, undoing }: Link, caller: Caller, id: string, seen?: Seen) {
    this.board = board;
    this.session = session;
    this.id = id;
    this.seen = seen;
    this.place = placeOf(caller, seen?.agent?.project);
    this.#keys = keys;
    this.#undoing = undoing;
    this.#caller = caller;
  }

  /** The fields that name this pane in a request. */
  get own(): { session: string; paneId: string } {
    return { session: this.session, paneId: this.id };
  }

  get inProject(): { session: string; paneId: string; project: string } {
    return { ...this.own, project: this.place.project };
  }

  /** A subagent posts and claims under its parent's name. The inbox and the state are the parent's alone. */
  get isSubagent(): boolean {
    return this.#caller.subagent !== "";
  }

  agents(call: CallOptions): Promise<Listed<Agent>[]> {
    return allAgents({ board: this.board, session: this.session, call });
  }

  /** The agent and what it holds, as they are now. */
  look(call: CallOptions): Promise<Seen> {
    return this.board.report({ ...this.#caller, session: this.session, event: "look" }, call);
  }

  /** The task with this id that it held when the call began. It may have been handed one of another project. */
  held(id: string): Task | undefined {
    const tasks = this.seen?.tasks.filter((task) => task.id === id) ?? [];
    return tasks.find(({ project }) => project === this.place.project) ?? tasks[0];
  }

  /** Up to `limit` tasks. Unless the query says otherwise, they are its project's, without their texts. */
  async tasks({ limit = Infinity, ...query }: TaskQuery, call: CallOptions): Promise<Task[]> {
    const request = { ...this.inProject, brief: true, pageSize: Math.min(limit, PAGE_SIZE), ...query };
    const tasks: Task[] = [];
    for await (const task of this.board.listTasks(request, call)) if (tasks.push(task) >= limit) break;
    return tasks;
  }

  /** Gives `write` an idempotency key. After a failure, the next write with equal `content` gets the same one. */
  async once<Result>(content: object, write: (idempotencyKey: string) => Promise<Result>): Promise<Result> {
    const words = this.#wordsOf(content);
    const key = this.#keys.get(words) ?? randomUUID();
    this.#keys.delete(words);
    try {
      return await write(key);
    } catch (error) {
      this.#keys.set(words, key);
      throw error;
    }
  }

  /** Later calls wait for `work`, so that none acts on what it is about to take back. */
  undo(work: (call: ToolCall) => Promise<void>): void {
    const done = within(UNDO_MS_MAX, new AbortController().signal, work)
      .catch(() => {})
      .finally(() => this.#undoing.delete(done));
    this.#undoing.add(done);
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
    return (await arrayOf(this.board.listQuestions({ session: this.session }, call))).filter(isWanted);
  }

  async post(ordinal: number, call: CallOptions): Promise<BoardPost> {
    const post = await findPost({ board: this.board, session: this.session, call }, ordinal);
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

  #wordsOf(content: object): string {
    return JSON.stringify([this.id, this.#caller.subagent, content]);
  }
}
