import type * as wire from "@postroom/contracts/board";
import { BoardService } from "@postroom/contracts/board";
import type { Listing } from "../listing.js";
import type { CallOptions } from "../options.js";
import { passedOn, ROSTER_ENTRY } from "../passed-on.js";
import type { Plain, Request } from "../plain.js";
import type { Connection } from "../transport/connection.js";
import { longPoll } from "./long-poll.js";
import { PostCalls } from "./post-calls.js";
import type { Agent, BoardPost, InSession, Need, PaneInbox, RecordedEvent, RosterEntry } from "./types.js";

const rpc = BoardService.method;

/** Adds the calls on the roster, on agents and their inboxes, and on what needs a person. */
export class AgentCalls extends PostCalls {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    super(connection);
    this.#connection = connection;
  }

  /** Puts a pane on the roster. */
  register(
    request: Request<wire.RegisterRequest, "paneId">,
    options?: CallOptions,
  ): Promise<Plain<wire.RegisterResponse>> {
    return this.#connection.unary(
      rpc.register,
      { ...passedOn(request, ROSTER_ENTRY), ts: request?.ts ?? Date.now() },
      options,
    );
  }

  /** Removes every pane that is not listed. An empty list removes nobody. */
  retainRoster(
    request: Request<wire.RetainRosterRequest, "livePaneIds">,
    options?: CallOptions,
  ): Promise<Plain<wire.RetainRosterResponse>> {
    return this.#connection.unary(rpc.retainRoster, request, options);
  }

  async getRoster(request: InSession = {}, options?: CallOptions): Promise<RosterEntry[]> {
    return (await this.#connection.unary(rpc.getRoster, request, options)).roster;
  }

  /** Says what a pane is doing. Saying the same again only counts as being seen. */
  setStatus(
    request: Request<wire.SetStatusRequest, "paneId" | "state">,
    options?: CallOptions,
  ): Promise<Plain<wire.SetStatusResponse>> {
    return this.#connection.unary(rpc.setStatus, request, options);
  }

  /** The agents by pane id. Each has `nowMs`, the server's clock, against which to tell ages. */
  listAgents(
    request: Request<wire.ListAgentsRequest> = {},
    options?: CallOptions,
  ): Listing<Agent & { nowMs: number }> {
    return this.#connection.list(rpc.listAgents, request, options, ({ agents, nowMs }) =>
      agents.map((agent) => ({ ...agent, nowMs })),
    );
  }

  /**
   * A pane's oldest unread posts. If there are none it waits up to `waitMs`, which may be `Infinity`, and
   * carries on across restarts of the board. The client's `timeoutMs` starts when the wait is over.
   */
  getInbox(request: Request<wire.GetInboxRequest, "paneId">, options?: CallOptions): Promise<PaneInbox> {
    return longPoll(this.#connection, rpc.getInbox, request, options, {
      isFinal: ({ posts }) => posts.length > 0,
    });
  }

  /** Marks a pane's inbox read up to and including an ordinal. The mark never moves back. */
  markRead(
    request: Request<wire.MarkReadRequest, "paneId" | "ordinal">,
    options?: CallOptions,
  ): Promise<Plain<wire.MarkReadResponse>> {
    return this.#connection.unary(rpc.markRead, request, options);
  }

  /** Tells the board what has happened in an agent program, and gives the pane that it is of. */
  report(
    request: Request<wire.ReportRequest, "event">,
    options?: CallOptions,
  ): Promise<Plain<wire.ReportResponse>> {
    return this.#connection.unary(rpc.report, request, options);
  }

  /** Waits once, for up to `waitMs`, until a pane should be woken. The client's `timeoutMs` starts after that. */
  awaitWake(
    request: Request<wire.AwaitWakeRequest, "paneId" | "waiter">,
    options?: CallOptions,
  ): Promise<Plain<wire.AwaitWakeResponse>> {
    const timeoutMs = (Number(request?.waitMs) || 0) + this.#connection.settings.timeoutMs;
    return this.#connection.unary(rpc.awaitWake, request, { timeoutMs, ...options });
  }

  /** The open questions, oldest first. Each has `forgotten` if older ones have given way to questions_max. */
  listQuestions(
    request: Request<wire.ListQuestionsRequest> = {},
    options?: CallOptions,
  ): Listing<BoardPost & { forgotten?: number }> {
    return this.#connection.list(rpc.listQuestions, request, options, ({ questions, forgotten }) =>
      forgotten > 0 ? questions.map((question) => ({ ...question, forgotten })) : questions,
    );
  }

  /** What needs a person, the longest waiting first. Each has `nowMs`, the server's clock. */
  listNeeds(
    request: Request<wire.ListNeedsRequest> = {},
    options?: CallOptions,
  ): Listing<Need & { nowMs: number }> {
    return this.#connection.list(rpc.listNeeds, request, options, ({ needs, nowMs }) =>
      needs.map((need) => ({ ...need, nowMs })),
    );
  }

  /** Changes of states, claims and tasks, oldest first. The first is `incomplete` if earlier ones may have expired. */
  listEvents(
    request: Request<wire.ListEventsRequest> = {},
    options?: CallOptions,
  ): Listing<RecordedEvent & { incomplete?: true }> {
    return this.#connection.list(rpc.listEvents, request, options, ({ events, incomplete }) =>
      events.map((event, place) => (incomplete && place === 0 ? { ...event, incomplete } : event)),
    );
  }
}
