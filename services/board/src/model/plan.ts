import { reachedBy } from "./agents/addressing.js";
import { type AgentCommand, type AgentLimits, AgentPlan } from "./agents/agent-plan.js";
import type { AgentDecision } from "./agents/planned-agents.js";
import { type Question, questionIn } from "./agents/questions.js";
import type { Board, Change, Effect } from "./board.js";
import { covers, type IntakeMark, movedTo } from "./intake-mark.js";
import { type Draft, type Post, postOf } from "./post.js";
import type { Pane } from "./roster.js";

export type Command =
  | AgentCommand
  | {
      readonly type: "post";
      readonly draft: Draft;
      readonly equalIsRetry?: boolean;
      readonly intake?: IntakeMark;
    }
  | { readonly type: "register"; readonly pane: Pane; readonly intake?: IntakeMark }
  | { readonly type: "retain"; readonly livePaneIds: ReadonlySet<string> }
  /**
   * Writes the roster, agents and claims again as they stand, so that the record does not drop them as old.
   * It leaves out the `renewed`, which an attempt that a rival cut short has stored.
   */
  | { readonly type: "renew"; readonly renewed?: ReadonlySet<string> };

/** What a renewal's effect is about, as it is named in `renewed`. */
export function topicOf(effect: Effect): string {
  if (effect.type === "pane") return `pane ${effect.pane.paneId}`;
  if (effect.type === "agent") return `agent ${effect.agent.paneId}`;
  return effect.type === "claim" ? `claim ${effect.claim.name}` : effect.type;
}

export interface PlanLimits extends AgentLimits {
  readonly roster_max: number;
}

/** Whether the command promises so much that it is refused, and not shown live-only, while the store fails. */
export function mustBeStored({ type }: Command): boolean {
  return type === "read" || type === "claim" || type === "release" || type === "wake" || type === "death";
}

export interface Decision extends Pick<AgentDecision, "agent" | "claim" | "granted"> {
  /** "seen" is a NATS message that was taken in before. */
  readonly verdict: AgentDecision["verdict"] | "duplicate" | "seen" | "roster-full" | "store-failing";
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
  readonly #rosterMax: number;
  readonly #agents: AgentPlan;
  /** The retry keys and idempotency keys of the planned posts. */
  readonly #keys = new Set<string>();
  readonly #rootedThreads = new Set<string>();
  readonly #newPanes = new Set<string>();
  readonly #questions: Question[] = [];
  #head: number;
  #intake: IntakeMark | undefined;
  /** A retain or a renewal reads the whole roster, so it must be alone in its plan and closes it. */
  #stage: "empty" | "open" | "closed" = "empty";

  /** `mayBeStale` says that the record could not be read, so other replicas may have changed the board. */
  constructor(board: Board, limits: PlanLimits, mayBeStale = false) {
    this.#board = board;
    this.#rosterMax = limits.roster_max;
    this.#agents = new AgentPlan(board, limits, mayBeStale);
    this.#head = board.head;
    this.#intake = board.intake;
  }

  /** Undefined if the decision depends on changes that are only planned. The command then starts the next plan. */
  decide(command: Command): Decision | undefined {
    if (this.#stage === "closed") return undefined;
    if (command.type === "retain" || command.type === "renew") {
      if (this.#stage === "open") return undefined;
      this.#stage = "closed";
      return this.#accept(
        command.type === "retain" ? this.#removals(command.livePaneIds) : this.#renewals(command.renewed),
      );
    }
    if (command.type !== "post" && command.type !== "register") {
      const { effects, ...decision } = this.#agents.decide(command, this.#head);
      return { ...decision, changes: this.#accept(effects).changes };
    }
    if (command.intake && covers(this.#intake, command.intake)) {
      return { verdict: "seen", changes: [] };
    }
    return command.type === "post" ? this.#post(command) : this.#register(command.pane, command.intake);
  }

  #post({ draft, equalIsRetry, intake }: Extract<Command, { type: "post" }>): Decision | undefined {
    const { posts, questions, head } = this.#board;
    const keys = [draft.retryKey, draft.idempotencyKey].filter((key) => key !== undefined);
    const original = posts.originalOf(draft, equalIsRetry);
    if (original || keys.some((key) => this.#keys.has(key))) {
      // Wait if the original is only planned, or if a planned post might evict it from the view.
      if (!original || this.#head > head) return undefined;
      return { verdict: "duplicate", post: original, changes: [] };
    }
    for (const key of keys) this.#keys.add(key);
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
    return this.#accept([{ type: "post", post }], intake, post);
  }

  #register(pane: Pane, intake: IntakeMark | undefined): Decision {
    const { roster } = this.#board;
    if (!roster.has(pane.paneId) && !this.#newPanes.has(pane.paneId)) {
      if (roster.size + this.#newPanes.size >= this.#rosterMax) {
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

  #renewals(renewed: ReadonlySet<string> | undefined): Effect[] {
    const panes = this.#board.roster.list().map((pane): Effect => ({ type: "pane", pane }));
    return [...panes, ...this.#agents.renewals()].filter((effect) => !renewed?.has(topicOf(effect)));
  }

  #accept(effects: readonly Effect[], mark?: IntakeMark, post?: Post): Decision {
    if (mark) this.#intake = movedTo(this.#intake, mark);
    const intake = this.#intake;
    if (this.#stage === "empty") this.#stage = "open";
    const changes = effects.map((effect) => ({ effect, head: this.#head, intake }));
    return { verdict: "accepted", post, changes };
  }
}
