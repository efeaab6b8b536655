import { compareText } from "@postroom/shared/text";
import { type Post, personaOf } from "./post.js";

export const STATES = ["working", "blocked", "idle", "done", "left"] as const;
export type State = (typeof STATES)[number];

/** A pane, and what it is doing. */
export interface Agent {
  readonly paneId: string;
  readonly persona: string;
  readonly state: State;
  readonly note: string;
  readonly stateSinceMs: number;
  readonly lastSeenMs: number;
  readonly readOrdinal: number;
}

/** What a pane says of itself. An empty persona keeps the one that it has. */
export type Status = Pick<Agent, "paneId" | "persona" | "state" | "note">;

/** How much of a post's text becomes the note of a pane that it makes blocked or done. */
const NOTE_CHARS = 200;

export function newAgent(paneId: string, atMs: number, persona = ""): Agent {
  return {
    paneId,
    persona: personaOf(paneId, persona),
    state: "idle",
    note: "",
    stateSinceMs: atMs,
    lastSeenMs: atMs,
    readOrdinal: 0,
  };
}

export function withStatus(known: Agent | undefined, status: Status, atMs: number): Agent {
  const { paneId, persona, state, note } = status;
  const agent = known ?? newAgent(paneId, atMs);
  // A post that gave no persona has the fallback, which must not replace a name given earlier.
  const isNamed = persona !== agent.persona && personaOf(paneId, persona) !== personaOf(paneId, "");
  return {
    paneId: agent.paneId,
    persona: isNamed ? persona : agent.persona,
    state,
    note,
    stateSinceMs: state === agent.state ? agent.stateSinceMs : atMs,
    lastSeenMs: Math.max(agent.lastSeenMs, atMs),
    readOrdinal: agent.readOrdinal,
  };
}

export function withPost(known: Agent | undefined, { paneId, persona, kind, text, arrivedMs }: Post): Agent {
  const word = kind.toLowerCase();
  const state = word === "blocked" ? "blocked" : word === "task-done" ? "done" : "working";
  // Joined anew, since a slice would keep the whole text in memory.
  const note = state === "working" ? "" : [...text.slice(0, 2 * NOTE_CHARS)].slice(0, NOTE_CHARS).join("");
  return withStatus(known, { paneId, persona, state, note }, arrivedMs);
}

export function isSilent({ state, lastSeenMs }: Agent, nowMs: number, silentAfterMs: number): boolean {
  return state === "working" && nowMs - lastSeenMs >= silentAfterMs;
}

/**
 * A session's agents. A saved agent has an entry of its own in the record. A derived one is known only from
 * its posts and its registration. No post is refused for want of room, so past `derivedMax` the derived
 * agent that has been quiet for longest is forgotten.
 */
export class Agents {
  readonly #derivedMax: number;
  /** `asOf` is the session's head when the entry was written. The entry accounts for the posts up to there. */
  readonly #saved = new Map<string, { agent: Agent; readonly asOf: number }>();
  readonly #derived = new Map<string, Agent>();
  /** No agent was last seen before this. */
  #seenSinceMs = Number.POSITIVE_INFINITY;

  constructor(derivedMax: number) {
    this.#derivedMax = derivedMax;
  }

  get savedCount(): number {
    return this.#saved.size;
  }

  get(paneId: string): Agent | undefined {
    return this.#saved.get(paneId)?.agent ?? this.#derived.get(paneId);
  }

  isSaved(paneId: string): boolean {
    return this.#saved.has(paneId);
  }

  saved(): Agent[] {
    return [...this.#saved.values()].map(({ agent }) => agent);
  }

  derived(): Agent[] {
    return [...this.#derived.values()];
  }

  list(): Agent[] {
    return [...this.saved(), ...this.derived()].sort((a, b) => compareText(a.paneId, b.paneId));
  }

  save(agent: Agent, asOf: number): void {
    const seenMs = this.get(agent.paneId)?.lastSeenMs ?? 0;
    this.#derived.delete(agent.paneId);
    this.#saved.set(agent.paneId, { agent, asOf });
    this.#seenSinceMs = Math.min(this.#seenSinceMs, agent.lastSeenMs);
    this.see(agent.paneId, seenMs);
  }

  /** Renames nobody, since a renewal repeats old registrations. One that renames comes with an agent's entry. */
  notePane(paneId: string, persona: string, atMs: number): void {
    if (this.get(paneId)) this.see(paneId, atMs);
    else this.#update(newAgent(paneId, atMs, persona));
  }

  notePost(post: Post): void {
    if (post.paneId === "" || post.ordinal <= (this.#saved.get(post.paneId)?.asOf ?? 0)) return;
    this.#update(withPost(this.get(post.paneId), post));
  }

  see(paneId: string, atMs: number): void {
    const agent = this.get(paneId);
    if (agent && agent.lastSeenMs < atMs) this.#update({ ...agent, lastSeenMs: atMs });
  }

  /** Gives whether any was removed. */
  removeUnseenSince(ms: number): boolean {
    if (this.#seenSinceMs >= ms) return false;
    const before = this.#saved.size + this.#derived.size;
    this.#seenSinceMs = Number.POSITIVE_INFINITY;
    for (const { paneId, lastSeenMs } of [...this.saved(), ...this.derived()]) {
      if (lastSeenMs >= ms) this.#seenSinceMs = Math.min(this.#seenSinceMs, lastSeenMs);
      else if (!this.#saved.delete(paneId)) this.#derived.delete(paneId);
    }
    return this.#saved.size + this.#derived.size < before;
  }

  #update(agent: Agent): void {
    this.#seenSinceMs = Math.min(this.#seenSinceMs, agent.lastSeenMs);
    const saved = this.#saved.get(agent.paneId);
    if (saved) {
      saved.agent = agent;
      return;
    }
    this.#derived.delete(agent.paneId);
    this.#derived.set(agent.paneId, agent);
    if (this.#derived.size > this.#derivedMax) this.#derived.delete(this.#derived.keys().next().value ?? "");
  }
}
