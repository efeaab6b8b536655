import type { BoardConf } from "../conf.js";
import { reachedBy } from "./agents/addressing.js";
import { type AgentCommand, AgentPlan } from "./agents/agent-plan.js";
import { type AgentDecision, PlannedAgents } from "./agents/planned-agents.js";
import { type Question, questionIn } from "./agents/questions.js";
import type { Board, Change, Effect } from "./board.js";
import { covers, type IntakeMark, movedTo } from "./intake-mark.js";
import { type Draft, type Post, postOf } from "./post.js";
import type { Pane } from "./roster.js";
import { leave } from "./work/losses.js";
import { PlannedWork, type WorkResult } from "./work/planned-work.js";
import { taskRenewals } from "./work/task-keeping.js";
import { decideWork, isWorkCommand, type WorkCommand } from "./work/work-plan.js";

export type Command =
  | AgentCommand
  | WorkCommand
  | {
      readonly type: "post";
      readonly draft: Draft;
      readonly equalIsRetry?: boolean;
      readonly intake?: IntakeMark;
    }
  | { readonly type: "register"; readonly pane: Pane; readonly intake?: IntakeMark }
  | { readonly type: "retain"; readonly livePaneIds: ReadonlySet<string> }
  /**
   * Writes the roster, agents, claims and tasks again as they stand, so that the record does not drop them as old.
   * It leaves out the `renewed`, which an attempt that a rival cut short has stored.
   */
  | { readonly type: "renew"; readonly atMs: number; readonly renewed?: ReadonlySet<string> };

/** What a renewal's effect is about, as it is named in `renewed`. */
export function topicOf(effect: Effect): string {
  if (effect.type === "pane") return `pane ${effect.pane.paneId}`;
  if (effect.type === "agent") return `agent ${effect.agent.paneId}`;
  if (effect.type === "claim") return `claim ${effect.claim.key}`;
  if (effect.type === "task-set") return `task ${effect.set.key}`;
  if (effect.type === "task") return `task ${effect.status.key}`;
  return effect.type === "task-removal" ? `removal ${effect.key}` : effect.type;
}

/** Whether the command promises so much that it is refused, and not shown live-only, while the store fails. */
export function mustBeStored(command: Command): boolean {
  const { type } = command;
  return type === "read" || type === "wake" || type === "death" || isWorkCommand(command);
}

export interface Decision extends Pick<AgentDecision, "agent" | "granted">, Omit<WorkResult, "verdict"> {
  /** "seen" is a NATS message that was taken in before. */
  readonly verdict: WorkResult["verdict"] | "duplicate" | "seen" | "roster-full" | "store-failing";
  /** The post as it was placed, or its original. */
  readonly post?: Pick<Post, "ordinal">;
  readonly changes: readonly Change[];
}

/**
 * Decides commands that are to be stored together. It does not change the board, because another replica
 * may write first, and the commands must then be decided again.
 */
export class Plan {
  readonly #board: Board;
  readonly #limits: BoardConf;
  readonly #agents: AgentPlan;
  readonly #work: PlannedWork;
  /** The retry keys and idempotency keys of the planned posts. */
  readonly #keys = new Set<string>();
  readonly #rootedThreads = new Set<string>();
  readonly #newPanes = new Set<string>();
  readonly #questions: Question[] = [];
  /** The newest ordinal that has been given out, and the newest among the changes so far. */
  #head: number;
  #acceptedHead: number;
  #intake: IntakeMark | undefined;
  /** What the first decision stores before its own changes. */
  readonly #owed: Change[];
  /** A retain, a renewal or new tasks are decided on the board as it stands, so each must be alone in its plan. */
  #stage: "empty" | "open" | "closed" = "empty";
  /**
   * What the commands that must be stored have numbered. If the store fails they are dropped and the others are kept,
   * so none of those may take a later number.
   */
  readonly #mayLeaveGap = { inOrdinals: false, inEvents: false };

  /** `mayBeStale` says that the record could not be read, so other replicas may have changed the board. */
  constructor(board: Board, limits: BoardConf, mayBeStale = false) {
    this.#board = board;
    this.#limits = limits;
    this.#work = new PlannedWork(board, limits, {
      agents: new PlannedAgents(board, limits.agents_max, (...departure) => leave(this.#work, ...departure)),
      head: () => this.#head,
      post: (draft) => (this.#isRetry(draft) ? [] : [{ type: "post", post: this.#place(draft) }]),
    });
    this.#agents = new AgentPlan(board, this.#work, limits, mayBeStale);
    this.#head = board.head;
    this.#acceptedHead = board.head;
    this.#intake = board.intake;
    const { missingEvent: event, head, intake } = board;
    this.#owed = event ? [{ effect: { type: "event", event }, head, intake }] : [];
  }

  /** Undefined if the decision depends on changes that are only planned. The command then starts the next plan. */
  decide(command: Command): Decision | undefined {
    const { inOrdinals, inEvents } = this.#mayLeaveGap;
    const mayFollowGap = inOrdinals || (inEvents && command.type !== "post");
    if (this.#stage === "closed" || (mayFollowGap && !mustBeStored(command))) return undefined;
    if (command.type === "retain" || command.type === "renew" || command.type === "add-tasks") {
      if (this.#stage === "open") return undefined;
      this.#stage = "closed";
    }
    if (command.type === "retain") return this.#accept(this.#removals(command.livePaneIds));
    if (command.type === "renew") return this.#accept(this.#renewals(command));
    if (command.type !== "post" && command.type !== "register") {
      const { effects, ...decision } = isWorkCommand(command)
        ? decideWork(this.#work, command)
        : this.#agents.decide(command, this.#head);
      const { changes } = this.#accept(effects);
      for (const { effect } of mustBeStored(command) ? changes : []) {
        this.#mayLeaveGap.inOrdinals ||= effect.type === "post";
        this.#mayLeaveGap.inEvents ||= effect.type === "event";
      }
      return { ...decision, changes };
    }
    if (command.intake && covers(this.#intake, command.intake)) {
      return { verdict: "seen", changes: [] };
    }
    return command.type === "post" ? this.#post(command) : this.#register(command.pane, command.intake);
  }

  #post({ draft, equalIsRetry, intake }: Extract<Command, { type: "post" }>): Decision | undefined {
    const { posts, head } = this.#board;
    const original = posts.originalOf(draft, equalIsRetry);
    if (original || keysOf(draft).some((key) => this.#keys.has(key))) {
      // Wait if the original is only planned, or if a planned post might evict it from the view.
      if (!original || this.#head > head) return undefined;
      return { verdict: "duplicate", post: original, changes: [] };
    }
    const post = this.#place(draft);
    return this.#accept([{ type: "post", post }], intake, post);
  }

  #isRetry(draft: Draft): boolean {
    return (
      this.#board.posts.originalOf(draft) !== undefined || keysOf(draft).some((key) => this.#keys.has(key))
    );
  }

  /** Gives the draft the next ordinal. */
  #place(draft: Draft): Post {
    const { posts, questions } = this.#board;
    for (const key of keysOf(draft)) this.#keys.add(key);
    const root = posts.view.wouldBeRoot(draft) && !this.#rootedThreads.has(draft.threadId);
    if (root && draft.threadId !== "") this.#rootedThreads.add(draft.threadId);
    const closed = questions.answeredBy(draft, this.#questions);
    const answered = closed.map(({ ordinal }) => ordinal);
    // An answer in the question's thread reaches its asker anyway.
    const askers = closed.flatMap(({ paneId, threadId }) =>
      threadId && threadId === draft.threadId ? [] : paneId,
    );
    const reached = [...reachedBy(draft, () => this.#agents.planned.everyone()), ...askers];
    const post = postOf(draft, { ordinal: ++this.#head, root, reached, answered });
    const question = questionIn(post);
    if (question) this.#questions.push(question);
    this.#agents.notePost(post);
    return post;
  }

  #register(pane: Pane, intake: IntakeMark | undefined): Decision {
    const { roster } = this.#board;
    if (!roster.has(pane.paneId) && !this.#newPanes.has(pane.paneId)) {
      if (roster.size + this.#newPanes.size >= this.#limits.roster_max) {
        return { verdict: "roster-full", changes: [] };
      }
      this.#newPanes.add(pane.paneId);
    }
    // Only the last change has the mark, so a message whose changes were stored in part is taken in again.
    const renaming = this.#accept(this.#agents.notePane(pane, this.#head)).changes;
    return {
      verdict: "accepted",
      changes: [...renaming, ...this.#accept([{ type: "pane", pane }], intake).changes],
    };
  }

  #removals(livePaneIds: ReadonlySet<string>): Effect[] {
    if (livePaneIds.size === 0) return [];
    const gone = this.#board.roster.list().filter(({ paneId }) => !livePaneIds.has(paneId));
    const removals = gone.map(({ paneId }): Effect => ({ type: "removal", paneId }));
    return [...this.#agents.keep(new Set(gone.map(({ paneId }) => paneId))), ...removals];
  }

  #renewals({ renewed, atMs }: Extract<Command, { type: "renew" }>): Effect[] {
    const { roster, claims, tasks } = this.#board;
    return [
      ...roster.list().map((pane): Effect => ({ type: "pane", pane })),
      ...this.#agents.renewals(),
      ...[...claims.values()].map((claim): Effect => ({ type: "claim", claim })),
      ...taskRenewals(tasks, this.#limits, atMs),
    ].filter((effect) => !renewed?.has(topicOf(effect)));
  }

  #accept(effects: readonly Effect[], mark?: IntakeMark, post?: Post): Decision {
    if (mark) this.#intake = movedTo(this.#intake, mark);
    const intake = this.#intake;
    if (this.#stage === "empty") this.#stage = "open";
    const changes = effects.map((effect, place) => {
      if (effect.type === "post") this.#acceptedHead = effect.post.ordinal;
      const next = effects[place + 1];
      return {
        effect,
        head: this.#acceptedHead,
        intake,
        nextEvent: next?.type === "event" ? next.event : undefined,
      };
    });
    return {
      verdict: "accepted",
      post,
      changes: this.#owed.length > 0 ? [...this.#owed.splice(0), ...changes] : changes,
    };
  }
}

function keysOf({ retryKey, idempotencyKey }: Draft): string[] {
  return [retryKey, idempotencyKey].filter((key) => key !== undefined);
}
