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
  /** How long the wait would last if nothing changed: 0 or less if it is over, and otherwise usually Infinity. */
  leftMs(): number;
}

/** Keeps the calls that wait for a pane within inbox_waits_max. */
export class WaitingCalls {
  readonly #conf: BoardConf;
  #count = 0;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  /** Throws if the call is cancelled, or the session deleted. */
  async wait(session: Session, { paneId, waitMs, signal, leftMs }: PaneWait): Promise<void> {
    if (waitMs <= 0 || leftMs() <= 0) return;
    const limit = this.#conf.inbox_waits_max;
    if (this.#count >= limit)
      throw limitReached("inbox_waits_max", limit, "too many calls wait for an inbox");
    const { deletions } = session;
    const endMs = performance.now() + waitMs;
    this.#count++;
    try {
      for (let ms = Math.min(leftMs(), waitMs); ms > 0; ms = Math.min(leftMs(), endMs - performance.now())) {
        await session.watchBuffer.paneWaits.next(concernsOfAgent(agentOf(session.board, paneId)), ms, signal);
        signal.throwIfAborted();
        checkNotDeleted(session, deletions);
      }
    } finally {
      this.#count--;
    }
  }
}

/** A pane has an inbox before it has made any call. */
export function agentOf({ agents }: Board, paneId: string): Agent {
  return agents.get(paneId) ?? newAgent(paneId, 0);
}
