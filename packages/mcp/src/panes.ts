import { setTimeout as sleep } from "node:timers/promises";
import type { BoardClient, Reason } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { Caller } from "./callers.js";
import { type Link, Pane } from "./pane.js";
import { Presence } from "./presence.js";
import type { ToolCall } from "./time-limits.js";

const KEPT_KEYS_MAX = 64;
const UNDO_AT_END_MS_MAX = 500;
/** The token may only read, the board has no room for an agent, or it cannot read its record. It still serves reads. */
const NO_PANE_GIVEN: readonly Reason[] = ["FORBIDDEN", "LIMIT_REACHED", "STORE_UNAVAILABLE"];

/** Finds the pane of each call. One server may serve several conversations, and a conversation may change its pane. */
export class Panes {
  readonly link: Link;
  readonly starter: Caller;
  readonly presence: Presence;

  constructor(board: BoardClient, session: string, starter: Caller) {
    this.link = { board, session, keys: new LRUCache({ max: KEPT_KEYS_MAX }), undoing: new Set() };
    this.starter = starter;
    this.presence = new Presence(board, session);
  }

  /** A take that is being undone could bring back an agent that has left, so it goes first. */
  async end(): Promise<void> {
    await Promise.race([
      Promise.all(this.link.undoing),
      sleep(UNDO_AT_END_MS_MAX, undefined, { ref: false }),
    ]);
    await this.presence.end();
  }

  /** If the board gives none, it is the pane that the caller last had or asked for. A reader can do without. */
  async of(caller: Caller, onlyReads: boolean, call: ToolCall): Promise<Pane> {
    const { board, session } = this.link;
    await Promise.all(this.link.undoing);
    try {
      const seen = await board.report({ ...caller, session, event: "look" }, call);
      const pane = new Pane(this.link, caller, seen.agent?.paneId ?? "", seen);
      // A pulse that brings the agent back must not move it to this server's project.
      this.presence.follow({ ...caller, project: pane.place.project }, pane.id);
      return pane;
    } catch (error) {
      const paneId = this.presence.paneIdOf(caller) || caller.paneId;
      const canGoOn = isRefusal(error, ...NO_PANE_GIVEN) && (onlyReads || paneId !== "");
      if (!canGoOn) throw error;
      return new Pane(this.link, caller, paneId);
    }
  }
}
