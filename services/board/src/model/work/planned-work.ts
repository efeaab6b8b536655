import type { BoardConf } from "../../conf.js";
import { HUMAN } from "../agents/addressing.js";
import type { Agent } from "../agents/agent.js";
import type { PlannedAgents } from "../agents/planned-agents.js";
import type { Board, Effect } from "../board.js";
import { startOf } from "../cut.js";
import { type Draft, draftOf, idempotencyKeyOf, KNOWN_VERSION, type PostFields, personaOf } from "../post.js";
import { type Claim, nameOf, type Overlap } from "./claims.js";
import { EARLIER_CALLS_MAX, type Task, type TaskStatus, UNCHANGED, UNHELD } from "./task.js";
import { type Hindrance, WorkView } from "./work-view.js";

/** What a decision on claims or tasks may say beside its effects. */
export interface WorkResult {
  readonly verdict:
    | "accepted"
    | "agents-full"
    | "claims-full"
    | "files-full"
    | "held"
    | "not-ready"
    | "bad-request"
    | "tasks-full"
    | "record-full";
  /** The claim that was granted or released. */
  readonly claim?: Claim | undefined;
  /** The task as the command leaves it. */
  readonly task?: { readonly task: Task; readonly status: TaskStatus } | undefined;
  /** With "held". */
  readonly overlap?: Overlap;
  /** With "not-ready". */
  readonly hindrance?: Hindrance & { readonly id: string };
  /** With "bad-request". */
  readonly fault?: {
    readonly field: string;
    readonly detail: string;
    readonly metadata?: Record<string, string>;
  };
}

export interface WorkDecision extends WorkResult {
  readonly effects: readonly Effect[];
}

/** Who makes a call. An empty persona keeps the one that the pane has. */
export type Actor = Pick<PostFields, "paneId" | "persona" | "person"> & { readonly subagent?: boolean };

/** A post that a decision makes. One with a key that its author has used before is not made again. */
export interface Notice extends Pick<PostFields, "kind" | "text">, Partial<Pick<PostFields, "threadId">> {
  readonly key: string;
  /** The first is its recipient, and the others are told too. */
  readonly to?: readonly string[];
}

/** What a plan gives to the part of it that decides on work. */
export interface Planner {
  readonly agents: PlannedAgents;
  /** The newest ordinal, of the planned posts too. */
  head(): number;
  /** Gives no effect for a retry. */
  post(draft: Draft): Effect[];
}

export const THE_BOARD: Actor = { paneId: "", persona: "postroom", person: false };

/**
 * The steps from which decisions on claims and tasks are made. Each gives the effects that store it.
 *
 * A rival or a crash may cut a write short after any effect, and the command is then decided again. So a decision
 * has one entry that makes it true, and puts its notices before that: none is lost, and their keys stop repeats.
 */
export class PlannedWork {
  readonly #planner: Planner;
  readonly view: WorkView;
  readonly agents: PlannedAgents;
  readonly limits: BoardConf;
  claimCount: number;

  constructor(board: Board, limits: BoardConf, planner: Planner) {
    this.#planner = planner;
    this.agents = planner.agents;
    this.limits = limits;
    this.view = new WorkView(board, planner.agents);
    this.claimCount = board.claims.size;
  }

  get head(): number {
    return this.#planner.head();
  }

  personaOf({ paneId, persona = "" }: Pick<Agent, "paneId"> & Partial<Actor>): string {
    if (paneId === HUMAN) return persona || HUMAN;
    return personaOf(paneId, persona || (this.agents.get(paneId)?.persona ?? ""));
  }

  /** For words that people and models read. */
  labelOf(paneId: string): string {
    const persona = this.personaOf({ paneId });
    return persona === personaOf(paneId, "") ? paneId : persona;
  }

  post(author: Actor, { key, kind, text, threadId = "", to = [] }: Notice, atMs: number): Effect[] {
    const { paneId, person, subagent = false } = author;
    const kept = startOf(text, this.limits.text_bytes_max);
    const [toPaneId = "", ...toPaneIds] = new Set(to.filter((id) => id !== "" && id !== paneId));
    const fields = {
      v: KNOWN_VERSION,
      ts: 0n,
      toPersona: "",
      answers: false,
      subagent,
      paneId,
      persona: this.personaOf(author),
      person,
      kind,
      threadId,
      toPaneId,
      toPaneIds,
      text: kept,
      cutBytes: Buffer.byteLength(text.slice(kept.length)),
    };
    return this.#planner.post(draftOf(fields, atMs, idempotencyKeyOf(paneId, `\u0000${key}`)));
  }

  grant(claim: Claim): Effect {
    if (!this.view.claim(claim.key)) this.claimCount++;
    this.view.layClaim(claim.key, claim);
    return { type: "claim", claim };
  }

  /** Ends a claim with no event. */
  drop({ key }: Claim): Effect {
    this.view.layClaim(key, undefined);
    this.claimCount--;
    return { type: "release", key };
  }

  claimEvent(claim: Claim, kind: "claimed" | "released", atMs: number): Effect {
    return this.agents.event(claim, { kind, text: nameOf(claim), project: claim.project }, atMs);
  }

  /** Stores a status that differs only in its lease. */
  extend(task: Task, status: TaskStatus): Effect {
    this.view.layStatus(task, status);
    return { type: "task", status };
  }

  /** Stores a change of state or holder, with its event. */
  change(
    task: Task,
    change: Partial<TaskStatus> & Pick<TaskStatus, "state" | "changedBy">,
    atMs: number,
  ): Effect[] {
    const before = this.view.statusOf(task);
    const after = { ...before, ...UNHELD, ...UNCHANGED, ...change, sinceMs: atMs, step: before.step + 1 };
    const status = {
      ...after,
      earlierCalls: [before.call, ...before.earlierCalls].filter(Boolean).slice(0, EARLIER_CALLS_MAX),
      worker: after.state === "active" ? after.paneId : after.worker,
      reviewer: after.state === "review" ? after.paneId : after.reviewer,
    };
    const paneId = status.paneId || status.changedBy;
    const persona = status.persona || this.personaOf({ paneId });
    const happening = {
      kind: `task-${status.state}`,
      text: task.title,
      project: task.set.project,
      taskId: task.id,
    } as const;
    return [this.extend(task, status), this.agents.event({ paneId, persona }, happening, atMs)];
  }

  /** A lease that lasts while its holder is seen. */
  leaseFor(holder: Pick<Actor, "paneId"> & Partial<Actor>, atMs: number, strictMs = 0): typeof UNHELD {
    const unseenMs = Math.min(strictMs || Number.POSITIVE_INFINITY, this.limits.claim_ttl_ms);
    const { paneId } = holder;
    return {
      paneId,
      persona: this.personaOf(holder),
      expiresMs: atMs + unseenMs,
      unseenMs,
      strict: strictMs > 0,
    };
  }
}
