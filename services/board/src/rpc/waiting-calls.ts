import { limitReached } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import { type Agent, newAgent } from "../model/agents/agent.js";
import type { Board } from "../model/board.js";
import { concernsOfAgent } from "../model/concerns.js";
import type { Session } from "../session/session.js";
import { checkNotDeleted } from "./replaced-session.js";

export interface PaneWait {
  readonly paneId: string;
  readonly waitMs: number;
  readonly signal: AbortSignal;
  /** What else ends a pause, beside news of the pane. */
  readonly concern?: string;
  /** The pane counts as being seen while it waits. */
  readonly isSeen?: boolean;
  /** How long the wait would last if nothing changed: 0 or less if it is over, and otherwise usually Infinity. */
  leftMs(): number;
}

/** A waiting pane is seen this many times before it would be silent, or lose its claims. */
const SIGHTINGS_PER_SILENCE = 4;

/** Keeps the calls that wait for a pane within inbox_waits_max. */
export class WaitingCalls {
  readonly #conf: BoardConf;
  #count = 0;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  /** Throws if the call is cancelled, or the session deleted. */
  async wait(session: Session, { paneId, waitMs, signal, concern, isSeen, leftMs }: PaneWait): Promise<void> {
    if (waitMs <= 0 || leftMs() <= 0) return;
    const limit = this.#conf.inbox_waits_max;
    if (this.#count >= limit)
      throw limitReached("inbox_waits_max", limit, "too many calls wait for an inbox or a task");
    const { deletions } = session;
    const endMs = performance.now() + waitMs;
    const sightingMs = Math.min(this.#conf.silent_after_ms, this.#conf.claim_ttl_ms) / SIGHTINGS_PER_SILENCE;
    const sightings = isSeen ? setInterval(() => session.see(paneId), sightingMs) : undefined;
    this.#count++;
    try {
      for (let ms = Math.min(leftMs(), waitMs); ms > 0; ms = Math.min(leftMs(), endMs - performance.now())) {
        const concerns = concernsOfAgent(agentOf(session.board, paneId)).concat(concern ?? []);
        await session.watchBuffer.paneWaits.next(concerns, ms, signal);
        signal.throwIfAborted();
        checkNotDeleted(session, deletions);
      }
    } finally {
      this.#count--;
      clearInterval(sightings);
    }
    if (isSeen) session.see(paneId);
  }
}

/** A pane has an inbox before it has made any call. */
export function agentOf({ agents }: Board, paneId: string): Agent {
  return agents.get(paneId) ?? newAgent(paneId, 0);
}
