import { type Agent, type Agents, newAgent, type Status, withPost, withStatus } from "./agents.js";
import type { Board, Effect } from "./board.js";
import { type Claim, isLive } from "./claims.js";
import { type Post, personaOf } from "./post.js";
import type { Pane } from "./roster.js";

interface ByPane {
  readonly paneId: string;
  readonly atMs: number;
}

export type AgentCommand =
  /** A `displaced` status was answered live-only, and yields to a state that the agent has entered since. */
  | ({ readonly type: "status"; readonly displaced?: boolean } & Status & ByPane)
  | ({ readonly type: "read"; readonly ordinal: number } & ByPane)
  | ({ readonly type: "claim"; readonly name: string; readonly ttlMs: number } & ByPane)
  | ({ readonly type: "release"; readonly name: string } & ByPane);

export interface AgentLimits {
  readonly agents_max: number;
  readonly claims_max: number;
  readonly retention_bytes_max: number;
}

export interface AgentDecision {
  readonly verdict: "accepted" | "agents-full" | "claims-full" | "held";
  readonly effects: readonly Effect[];
  /** The agent as the command leaves it. */
  readonly agent?: Agent;
  /** The claim that was granted or released, or that stands in the way. */
  readonly claim?: Claim;
}

/** A new claim clears away this many expired ones, which is more than it adds. */
const CLEARED_PER_CLAIM = 4;
/** Derived agents are saved only while the record has this much room for each saved one. */
const RECORD_BYTES_PER_AGENT = 16 * 1024;

/** The saved agents, and as many of the derived ones as may be saved. */
export function agentsToSave(agents: Agents, limits: AgentLimits): Agent[] {
  return [...agents.saved(), ...withinRoom(agents.derived(), agents, limits)];
}

/** The derived agents that may be saved. Half of agents_max is left to panes that ask for a place. */
function withinRoom(derived: readonly Agent[], { savedCount }: Agents, limits: AgentLimits): Agent[] {
  const savedMax = Math.min(limits.agents_max / 2, limits.retention_bytes_max / RECORD_BYTES_PER_AGENT);
  return derived.slice(0, Math.max(savedMax - savedCount, 0));
}

/** The part of a plan that decides on agents and claims. It lays its own decisions over the board's. */
export class AgentPlan {
  readonly #board: Board;
  readonly #limits: AgentLimits;
  readonly #mayBeStale: boolean;
  readonly #agents = new Map<string, Agent>();
  readonly #newlySaved = new Set<string>();
  /** Undefined stands for a release. */
  readonly #claims = new Map<string, Claim | undefined>();
  #claimCount: number;

  constructor(board: Board, limits: AgentLimits, mayBeStale: boolean) {
    this.#mayBeStale = mayBeStale;
    this.#board = board;
    this.#limits = limits;
    this.#claimCount = board.claims.size;
  }

  decide(command: AgentCommand): AgentDecision {
    if (command.type === "claim" || command.type === "release") return this.#decideClaim(command);
    const { paneId, atMs } = command;
    const known = this.#agent(paneId);
    if (command.type === "status") {
      if (command.displaced && known && known.stateSinceMs > atMs)
        return { verdict: "accepted", effects: [], agent: known };
      const agent = withStatus(known, command, atMs);
      const isSame =
        known?.state === agent.state && known.note === agent.note && known.persona === agent.persona;
      return isSame && !this.#mayBeStale ? { verdict: "accepted", effects: [], agent } : this.#save(agent);
    }
    const agent = known ?? newAgent(paneId, atMs);
    if (command.ordinal <= agent.readOrdinal) return { verdict: "accepted", effects: [], agent };
    return this.#save({
      ...agent,
      readOrdinal: command.ordinal,
      lastSeenMs: Math.max(agent.lastSeenMs, atMs),
    });
  }

  notePost(post: Post): void {
    this.#agents.set(post.paneId, withPost(this.#agent(post.paneId), post));
  }

  /** The effects that a registration needs beside its own: an agent's entry, if it renames one. */
  notePane({ paneId, persona, lastSeenMs }: Pane): readonly Effect[] {
    const known = this.#agent(paneId);
    if (!known) this.#agents.set(paneId, newAgent(paneId, lastSeenMs, persona));
    const agent = known && withStatus(known, { ...known, persona }, lastSeenMs);
    return agent && agent.persona !== known.persona ? this.#save(agent).effects : [];
  }

  /** Writes the saved agents and the claims again. Derived agents are saved too, to outlast their posts. */
  renewals(): Effect[] {
    const { agents, claims } = this.#board;
    return [
      ...agentsToSave(agents, this.#limits).map((agent): Effect => ({ type: "agent", agent })),
      ...[...claims.values()].map((claim): Effect => ({ type: "claim", claim })),
    ];
  }

  /** Saves the derived agents among panes that leave the roster, to outlast their registrations. */
  keep(paneIds: ReadonlySet<string>): Effect[] {
    const leaving = this.#board.agents.derived().filter(({ paneId }) => paneIds.has(paneId));
    return withinRoom(leaving, this.#board.agents, this.#limits).map((agent) => ({ type: "agent", agent }));
  }

  #agent(paneId: string): Agent | undefined {
    return this.#agents.get(paneId) ?? this.#board.agents.get(paneId);
  }

  #save(agent: Agent): AgentDecision {
    const { agents } = this.#board;
    if (!agents.isSaved(agent.paneId) && !this.#newlySaved.has(agent.paneId)) {
      const isFull = agents.savedCount + this.#newlySaved.size >= this.#limits.agents_max;
      if (isFull) return { verdict: "agents-full", effects: [] };
      this.#newlySaved.add(agent.paneId);
    }
    this.#agents.set(agent.paneId, agent);
    return { verdict: "accepted", effects: [{ type: "agent", agent }], agent };
  }

  #decideClaim(command: Extract<AgentCommand, { name: string }>): AgentDecision {
    const { name, paneId, atMs } = command;
    const last = this.#claims.has(name) ? this.#claims.get(name) : this.#board.claims.get(name);
    const held = isLive(last, atMs) ? last : undefined;
    if (held && held.paneId !== paneId) return { verdict: "held", effects: [], claim: held };
    if (command.type === "release")
      return { verdict: "accepted", effects: held ? [this.#release(name)] : [], claim: held };
    const expired = last ? [] : this.#expiredNames(atMs);
    if (!last && expired.length === 0 && this.#claimCount >= this.#limits.claims_max) {
      return { verdict: "claims-full", effects: [] };
    }
    const persona = this.#agent(paneId)?.persona ?? personaOf(paneId, "");
    const claim = {
      name,
      paneId,
      persona,
      claimedMs: held?.claimedMs ?? atMs,
      expiresMs: atMs + command.ttlMs,
    };
    this.#claims.set(name, claim);
    if (!last) this.#claimCount++;
    const releases = expired.map((other) => this.#release(other));
    return { verdict: "accepted", effects: [...releases, { type: "claim", claim }], claim };
  }

  #release(name: string): Effect {
    this.#claims.set(name, undefined);
    this.#claimCount--;
    return { type: "release", name };
  }

  #expiredNames(nowMs: number): string[] {
    const names: string[] = [];
    for (const claim of this.#board.claims.values()) {
      if (isLive(claim, nowMs) || this.#claims.has(claim.name)) continue;
      if (names.push(claim.name) === CLEARED_PER_CLAIM) break;
    }
    return names;
  }
}
