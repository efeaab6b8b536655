import { type Board, type Change, covers, type Effect, type IntakeMark } from "./board.js";
import { type Draft, type Post, postOf } from "./post.js";
import type { Pane } from "./roster.js";

export type Command =
  | { readonly type: "post"; readonly draft: Draft; readonly intake?: IntakeMark }
  | { readonly type: "register"; readonly pane: Pane; readonly intake?: IntakeMark }
  | { readonly type: "retain"; readonly livePaneIds: ReadonlySet<string> }
  /** Writes the roster again as it stands, to keep it ahead of the record's bounds. */
  | { readonly type: "renew" };

export interface Decision {
  /** "seen" is a NATS message that was taken in before. */
  readonly verdict: "accepted" | "duplicate" | "seen" | "roster-full";
  /** The post as it was placed, or its original. */
  readonly post?: Post;
  readonly changes: readonly Change[];
}

/**
 * Decides a run of commands that are to be stored together, and leaves the board as it is: another
 * replica may store its own run first.
 */
export class Plan {
  readonly #board: Board;
  readonly #rosterMax: number;
  readonly #retryKeys = new Set<string | undefined>();
  readonly #rootedThreads = new Set<string>();
  readonly #newPanes = new Set<string>();
  #head: number;
  #intake: IntakeMark | undefined;
  #changed = false;
  #closed = false;

  constructor(board: Board, rosterMax: number) {
    this.#board = board;
    this.#rosterMax = rosterMax;
    this.#head = board.head;
    this.#intake = board.intake;
  }

  /** Undefined if the answer hangs on the changes planned so far. The command then starts the next plan. */
  decide(command: Command): Decision | undefined {
    if (this.#closed) return undefined;
    if (command.type === "retain" || command.type === "renew") {
      if (this.#changed) return undefined;
      this.#closed = true;
      return this.#accept(command.type === "retain" ? this.#removals(command.livePaneIds) : this.#renewals());
    }
    if (command.intake && covers(this.#intake, command.intake)) {
      return { verdict: "seen", changes: [] };
    }
    return command.type === "post"
      ? this.#post(command.draft, command.intake)
      : this.#register(command.pane, command.intake);
  }

  #post(draft: Draft, intake: IntakeMark | undefined): Decision | undefined {
    const { view, head } = this.#board;
    const original = view.originalOf(draft);
    if (original || this.#retryKeys.has(draft.retryKey)) {
      // The posts planned so far may evict the original, and then this is no retry.
      if (!original || this.#head > head) return undefined;
      return { verdict: "duplicate", post: original, changes: [] };
    }
    if (draft.retryKey !== undefined) this.#retryKeys.add(draft.retryKey);
    const root = view.wouldBeRoot(draft) && !this.#rootedThreads.has(draft.threadId);
    if (root && draft.threadId !== "") this.#rootedThreads.add(draft.threadId);
    const post = postOf(draft, ++this.#head, root);
    return this.#accept([{ type: "post", post }], intake, post);
  }

  #register(pane: Pane, intake: IntakeMark | undefined): Decision {
    const { roster } = this.#board;
    if (!roster.has(pane.paneId) && !this.#newPanes.has(pane.paneId)) {
      if (roster.size + this.#newPanes.size >= this.#rosterMax) {
        return { verdict: "roster-full", changes: [] };
      }
      this.#newPanes.add(pane.paneId);
    }
    return this.#accept([{ type: "pane", pane }], intake);
  }

  #removals(livePaneIds: ReadonlySet<string>): Effect[] {
    if (livePaneIds.size === 0) return [];
    const gone = this.#board.roster.list().filter(({ paneId }) => !livePaneIds.has(paneId));
    return gone.map(({ paneId }) => ({ type: "removal", paneId }));
  }

  #renewals(): Effect[] {
    return this.#board.roster.list().map((pane) => ({ type: "pane", pane }));
  }

  #accept(effects: Effect[], intake = this.#intake, post?: Post): Decision {
    this.#intake = intake;
    this.#changed = true;
    const changes = effects.map((effect) => ({ effect, head: this.#head, intake }));
    return { verdict: "accepted", post, changes };
  }
}
