import { isRunning } from "../model/agents/agent.js";
import type { Command } from "../model/plan.js";
import type { Context } from "./context.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

/** An agent gives this many pulses in each dead_after_ms, and the board looks twice as often. */
export const PULSES_PER_DEATH = 4;

/** Declares dead the agents whose pulses have stopped. */
export class DeathWatch {
  readonly #context: Context;
  readonly #sessions: Sessions;
  #lookedMs = Date.now();
  /** Pulses from before this may have been missed: the board had not started, was suspended, or was cut off. */
  #listeningSinceMs = Date.now();

  constructor(context: Context, sessions: Sessions) {
    this.#context = context;
    this.#sessions = sessions;
  }

  get pauseMs(): number {
    return this.#context.conf.dead_after_ms / PULSES_PER_DEATH / 2;
  }

  /** It is the present if the board has just been suspended, even before `look` has noticed. */
  get listeningSinceMs(): number {
    const { conf, health } = this.#context;
    const sinceLookMs = Date.now() - this.#lookedMs;
    const wasDeaf = sinceLookMs > conf.dead_after_ms / 2 || health.storeFailedWithin(sinceLookMs);
    return wasDeaf ? Date.now() : this.#listeningSinceMs;
  }

  async look(): Promise<void> {
    this.#listeningSinceMs = this.listeningSinceMs;
    this.#lookedMs = Date.now();
    const bereaved = this.#sessions.loaded.filter((session) => this.#deathsIn(session).length > 0);
    await Promise.all(
      bereaved.map(({ name }) => this.#sessions.use(name, (session) => this.#declare(session))),
    );
  }

  async #declare(session: Session): Promise<void> {
    await session.sync();
    if (!session.problem) await session.write(this.#deathsIn(session));
  }

  #deathsIn(session: Session): Command[] {
    const atMs = Date.now();
    const deadBeforeMs = atMs - this.#context.conf.dead_after_ms;
    if (this.#listeningSinceMs > deadBeforeMs) return [];
    return session.board.agents
      .saved()
      .filter((agent) => agent.run?.pulsed && isRunning(agent) && session.lastAliveMs(agent) <= deadBeforeMs)
      .map(({ paneId, run }) => ({ type: "death", paneId, process: run?.process ?? "", atMs }));
  }
}
