import type { BoardClient, Reason } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { Caller } from "./callers.js";
import { type Link, Pane } from "./pane.js";
import { Presence } from "./presence.js";
import type { ToolCall } from "./time-limits.js";

const KEPT_KEYS_MAX = 64;
/** The token may only read, the board has no room for an agent, or it cannot read its record. It still serves reads. */
const NO_PANE_GIVEN: readonly Reason[] = ["FORBIDDEN", "LIMIT_REACHED", "STORE_UNAVAILABLE"];

/** Finds the pane of each call. One server may serve several conversations, and a conversation may change its pane. */
export class Panes {
  readonly link: Link;
  readonly starter: Caller;
  readonly presence: Presence;

  constructor(board: BoardClient, session: string, starter: Caller) {
    this.link = { board, session, keys: new LRUCache({ max: KEPT_KEYS_MAX }) };
    this.starter = starter;
    this.presence = new Presence(board, session);
  }

  /** If the board gives none, it is the pane that the caller last had or asked for. A reader can do without. */
  async of(caller: Caller, onlyReads: boolean, call: ToolCall): Promise<Pane> {
    const { board, session } = this.link;
    try {
      const seen = await board.report({ ...caller, session, event: "look" }, call);
      const pane = new Pane(this.link, caller, seen.agent?.paneId ?? "", seen);
      this.presence.follow(caller, pane.id);
      return pane;
    } catch (error) {
      const paneId = this.presence.paneIdOf(caller) || caller.paneId;
      const canGoOn =
        NO_PANE_GIVEN.some((reason) => isRefusal(error, reason)) && (onlyReads || paneId !== "");
      if (!canGoOn) throw error;
      return new Pane(this.link, caller, paneId);
    }
  }
}
