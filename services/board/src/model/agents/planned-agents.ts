import { isDeepStrictEqual } from "node:util";
import { fold } from "@postroom/shared/fold";
import type { Board, Effect } from "../board.js";
import { type Agent, hasLeftForGood } from "./agent.js";
import { changeOfState, type Happening } from "./events.js";
import type { Seats } from "./seating.js";

export interface AgentDecision {
  readonly verdict: "accepted" | "agents-full";
  readonly effects: readonly Effect[];
  /** The agent as the command leaves it. */
  readonly agent?: Agent | undefined;
  /** The reporter is to have the unread posts, or the waiter is to wake the agent. */
  readonly granted?: boolean;
}

/** Frees what an agent that has left holds. With `isForGood`, nothing is kept for its return. */
export type Departure = (agent: Agent, atMs: number, isForGood: boolean) => Effect[];

/** A board's agents with a plan's decisions laid over them. Each change gives the effects that store it. */
export class PlannedAgents implements Seats {
  readonly #board: Board;
  readonly #agentsMax: number;
  readonly #depart: Departure;
  /** Undefined stands for one that is gone. */
  readonly #agents = new Map<string, Agent | undefined>();
  readonly #newlySaved = new Set<string>();
  #savedCount: number;
  #eventCount: number;

  constructor(board: Board, agentsMax: number, depart: Departure) {
    this.#depart = depart;
    this.#board = board;
    this.#agentsMax = agentsMax;
    this.#savedCount = board.agents.savedCount;
    this.#eventCount = board.missingEvent?.number ?? board.eventCount;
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
    const releases = agent.state === "left" ? this.#depart(agent, atMs, hasLeftForGood(agent)) : [];
    const change = changeOfState(known, agent);
    return [
      ...room,
      ...releases,
      { type: "agent", agent },
      ...(change ? [this.event(agent, change, atMs)] : []),
    ];
  }

  /** Being seen is not worth a write. */
  saveIfChanged(agent: Agent, atMs: number): Effect[] | undefined {
    const known = this.get(agent.paneId);
    return known && isDeepStrictEqual(comparable(known), comparable(agent)) ? [] : this.save(agent, atMs);
  }

  event({ paneId, persona }: Pick<Agent, "paneId" | "persona">, happening: Happening, atMs: number): Effect {
    return { type: "event", event: { number: ++this.#eventCount, atMs, paneId, persona, ...happening } };
  }

  #longestGone(): Agent | undefined {
    return this.saved()
      .filter(({ state }) => state === "left")
      .reduce<Agent | undefined>((a, b) => (a && a.lastSeenMs <= b.lastSeenMs ? a : b), undefined);
  }

  #forget(agent: Agent, atMs: number): Effect[] {
    const releases = this.#depart(agent, atMs, true);
    this.#agents.set(agent.paneId, undefined);
    this.#newlySaved.delete(agent.paneId);
    this.#savedCount--;
    return [...releases, { type: "forgetting", paneId: agent.paneId }];
  }
}

/** A field that is undefined may be absent once it has been stored. */
function comparable(agent: Agent): object {
  const { run, worker } = agent;
  return { ...agent, lastSeenMs: 0, worker, run: run && { ...run, lost: run.lost, was: run.was } };
}
