import { compareText } from "@postroom/shared/text";
import type { Post } from "../post.js";
import { type Agent, newAgent, withPost } from "./agent.js";

/**
 * A session's agents. A saved agent has an entry of its own in the record. A derived one is known only from
 * its posts and its registration. No post is refused for want of room, so past `derivedMax` the derived
 * agent that has been quiet for longest is forgotten.
 */
export class Agents {
  readonly #derivedMax: number;
  /** `asOf` is the session's head when the entry was written. The entry accounts for the posts up to there. */
  readonly #saved = new Map<string, { agent: Agent; readonly asOf: number; readonly storedSeenMs: number }>();
  readonly #derived = new Map<string, Agent>();
  /** No agent was last seen before this. */
  #seenSinceMs = Number.POSITIVE_INFINITY;
  /** No agent is derived from a post or a registration this old, or one that gave way would come back. */
  displacedSeenMs = -1;
  /** Those last seen before this have expired. Their posts can outlast them, as after an import of an old file. */
  expiredMs = -1;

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

  /** When the agent's entry says that it was last seen, which is all that a restart keeps. */
  storedSeenMs(paneId: string): number {
    return this.#saved.get(paneId)?.storedSeenMs ?? 0;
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
    this.#saved.set(agent.paneId, { agent, asOf, storedSeenMs: agent.lastSeenMs });
    this.#seenSinceMs = Math.min(this.#seenSinceMs, agent.lastSeenMs);
    this.displacedSeenMs = Math.max(this.displacedSeenMs, agent.displacedSeenMs || -1);
    this.see(agent.paneId, seenMs);
  }

  forget(paneId: string): void {
    this.#saved.delete(paneId);
  }

  /** Renames nobody, since a renewal repeats old registrations. One that renames comes with an agent's entry. */
  notePane(paneId: string, persona: string, atMs: number): void {
    if (this.get(paneId)) this.see(paneId, atMs);
    else if (atMs > this.displacedSeenMs) this.#update(newAgent(paneId, atMs, persona));
  }

  notePost(post: Post): void {
    if (post.paneId === "" || post.ordinal <= (this.#saved.get(post.paneId)?.asOf ?? 0)) return;
    const known = this.get(post.paneId);
    if (known || post.arrivedMs > this.displacedSeenMs) this.#update(withPost(known, post));
  }

  /** Takes an agent as it stood at the head `asOf`, unless its entry is as new. */
  resume(agent: Agent, asOf: number): void {
    if ((this.#saved.get(agent.paneId)?.asOf ?? 0) >= asOf) return;
    const known = this.get(agent.paneId);
    if (!known && agent.lastSeenMs <= this.displacedSeenMs) return;
    this.#update({ ...agent, lastSeenMs: Math.max(agent.lastSeenMs, known?.lastSeenMs ?? 0) });
  }

  see(paneId: string, atMs: number): void {
    const agent = this.get(paneId);
    if (agent && agent.lastSeenMs < atMs) this.#update({ ...agent, lastSeenMs: atMs });
  }

  /** Gives whether any was removed. */
  removeUnseenSince(ms: number): boolean {
    this.expiredMs = ms;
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
