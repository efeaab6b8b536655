import type { Board, Effect } from "../board.js";
import { fold } from "../fold.js";
import { type Agent, hasLeftForGood } from "./agent.js";
import type { Claim } from "./claims.js";
import { changeOfState, type Happening } from "./events.js";
import type { Seats } from "./seating.js";

export interface AgentDecision {
  readonly verdict: "accepted" | "agents-full" | "claims-full" | "held";
  readonly effects: readonly Effect[];
  /** The agent as the command leaves it. */
  readonly agent?: Agent | undefined;
  /** The claim that was granted or released, or that stands in the way. */
  readonly claim?: Claim | undefined;
  /** The reporter is to have the unread posts, or the waiter is to wake the agent. */
  readonly granted?: boolean;
}

/** A board's agents and claims with a plan's decisions laid over them. Each change gives the effects that store it. */
export class PlannedAgents implements Seats {
  readonly #board: Board;
  readonly #agentsMax: number;
  /** In both maps, undefined stands for one that is gone. */
  readonly #agents = new Map<string, Agent | undefined>();
  readonly #claims = new Map<string, Claim | undefined>();
  readonly #newlySaved = new Set<string>();
  #savedCount: number;
  #eventCount: number;
  claimCount: number;

  constructor(board: Board, agentsMax: number) {
    this.#board = board;
    this.#agentsMax = agentsMax;
    this.#savedCount = board.agents.savedCount;
    this.#eventCount = board.eventCount;
    this.claimCount = board.claims.size;
  }

  get(paneId: string): Agent | undefined {
    return this.#agents.has(paneId) ? this.#agents.get(paneId) : this.#board.agents.get(paneId);
  }

  saved(): Agent[] {
    const stored = this.#board.agents.saved();
    if (this.#agents.size === 0) return stored;
    return [...stored.map(({ paneId }) => paneId), ...this.#newlySaved].flatMap((id) => this.get(id) ?? []);
  }

  everyone(): Agent[] {
    const paneIds = new Set([
      ...this.#board.agents.list().map(({ paneId }) => paneId),
      ...this.#agents.keys(),
    ]);
    return [...paneIds].flatMap((id) => this.get(id) ?? []);
  }

  claim(name: string): Claim | undefined {
    return this.#claims.has(name) ? this.#claims.get(name) : this.#board.claims.get(name);
  }

  *claims(): Generator<Claim> {
    for (const claim of this.#board.claims.values()) if (!this.#claims.has(claim.name)) yield claim;
    for (const claim of this.#claims.values()) if (claim) yield claim;
  }

  /** Notes an agent that needs no entry of its own, since a post or a registration tells of it. */
  derive(agent: Agent): void {
    this.#agents.set(agent.paneId, agent);
  }

  /** The ordinal up to which the bearers of a persona have read. */
  readByBearers(persona: string): number {
    const folded = fold(persona);
    const bearers = this.saved().filter((agent) => agent.readOrdinal > 0 && fold(agent.persona) === folded);
    return bearers.reduce((most, { readOrdinal }) => Math.max(most, readOrdinal), 0);
  }

  /** Stores an agent, with the event of its change. Undefined if there is no room for it. */
  save(changed: Agent, atMs: number): Effect[] | undefined {
    const { paneId, persona } = changed;
    const known = this.get(paneId);
    const isNew = !this.#board.agents.isSaved(paneId) && !this.#newlySaved.has(paneId);
    const isFull = isNew && this.#savedCount >= this.#agentsMax;
    const displaced = isFull ? this.#longestGone() : undefined;
    if (isFull && !displaced) return undefined;
    const agent = {
      ...changed,
      askedAfter: known ? changed.askedAfter : this.#board.head,
      personaAfter: known?.persona === persona ? changed.personaAfter : this.readByBearers(persona),
      displacedSeenMs: displaced?.lastSeenMs ?? changed.displacedSeenMs,
    };
    const room = displaced ? this.#forget(displaced, atMs) : [];
    if (isNew) this.#savedCount++;
    if (isNew) this.#newlySaved.add(paneId);
    this.#agents.set(paneId, agent);
    // The releases come first, so that a write which is cut short is decided again in the same way.
    const releases = hasLeftForGood(agent) ? this.#releaseAll(agent, atMs) : [];
    const change = changeOfState(known, agent);
    return [
      ...room,
      ...releases,
      { type: "agent", agent },
      ...(change ? [this.event(agent, change, atMs)] : []),
    ];
  }

  grant(claim: Claim): Effect {
    if (!this.claim(claim.name)) this.claimCount++;
    this.#claims.set(claim.name, claim);
    return { type: "claim", claim };
  }

  release(name: string): Effect {
    this.#claims.set(name, undefined);
    this.claimCount--;
    return { type: "release", name };
  }

  event({ paneId, persona }: Pick<Agent, "paneId" | "persona">, happening: Happening, atMs: number): Effect {
    return { type: "event", event: { number: ++this.#eventCount, atMs, paneId, persona, ...happening } };
  }

  #releaseAll(holder: Agent, atMs: number): Effect[] {
    return [...this.claims()]
      .filter(({ paneId }) => paneId === holder.paneId)
      .flatMap(({ name, expiresMs }) => [
        this.release(name),
        ...(atMs < expiresMs ? [this.event(holder, { kind: "released", text: name }, atMs)] : []),
      ]);
  }

  #longestGone(): Agent | undefined {
    return this.saved()
      .filter(({ state }) => state === "left")
      .reduce<Agent | undefined>((a, b) => (a && a.lastSeenMs <= b.lastSeenMs ? a : b), undefined);
  }

  #forget(agent: Agent, atMs: number): Effect[] {
    this.#agents.set(agent.paneId, undefined);
    this.#newlySaved.delete(agent.paneId);
    this.#savedCount--;
    return [...this.#releaseAll(agent, atMs), { type: "forgetting", paneId: agent.paneId }];
  }
}
