// `board hook --wake`: runs in the background beside an agent, wakes it for a post, and tells of what no event does.

import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { ClientOptions } from "@postroom/client";
import { isAlive } from "@postroom/client/agent/identity";
import { clientOptions } from "../../remote-flags.js";
import { ClaudeStatus } from "./claude-status.js";
import { isCodexExec } from "./codex-thread.js";
import { claudeVariable, type HookEvent } from "./event.js";
import { HOOK_SECONDS_MAX, type HookFlags } from "./flags.js";
import { type Happening, LeanBoard, type Reporter } from "./lean-board.js";
import { nudgeClaude, nudgeCodex } from "./nudges.js";
import { OutageNote } from "./outage-note.js";
import { happeningOf } from "./rules.js";
import { reportDeaths } from "./tell.js";

const WAIT_MS = 10_000;
/** A connection that gives no answer for this long is given up. */
const SILENCE_MS_MAX = 2 * WAIT_MS;
const RETRY_MS = 1000;
const WATCH_MS = 500;
const SEAT_POLL_MS = 50;
/** Until the hook beside it has reported the new turn, the board would wake the agent a second time. */
const TURN_START_MS = 2000;

/** Ends when the agent has gone, or has a later waiter. */
export async function runWaiter(flags: HookFlags, event: HookEvent, reporter: Reporter): Promise<void> {
  if (event.subagent || isUnattended(event)) return;
  const waiter = new Waiter(flags, event, reporter);
  await Promise.race([waiter.wait(), waiter.watch()]);
}

/** Such a run has no prompt to sit at, and `claude -p` does not end before its background hooks do. */
function isUnattended(event: HookEvent): boolean {
  if (isCodexExec(event)) return true;
  const entrypoint = claudeVariable(event, "CLAUDE_CODE_ENTRYPOINT") ?? "";
  return claudeVariable(event, "CLAUDE_CODE_SESSION_ATTENDED") === "0" || entrypoint.startsWith("sdk");
}

class Waiter {
  readonly #options: ClientOptions;
  readonly #session: string;
  readonly #event: HookEvent;
  readonly #reporter: Reporter;
  readonly #startedMs = Math.round(Date.now() - process.uptime() * 1000);
  /** A later waiter has a higher one. The pid parts those that start in the same millisecond. */
  readonly #rank = this.#startedMs * 1000 + (process.pid % 1000);
  readonly #outage: OutageNote;
  /** Set while it is connected and has a pane. */
  #board: LeanBoard | undefined;
  #hasBeenAnswered = false;
  /** The board was away at its event, so the hook beside it was not heard. */
  #isEventOwed = false;
  #hasNudged = false;

  constructor(flags: HookFlags, event: HookEvent, reporter: Reporter) {
    this.#options = clientOptions(flags);
    this.#session = flags.session;
    this.#event = event;
    this.#reporter = reporter;
    // One process of Claude Code holds one conversation at a time.
    const agent = event.program === "claude" ? "" : reporter.conversation + reporter.paneId;
    this.#outage = new OutageNote([flags.address, flags.session, reporter.process, agent], this.#rank);
    process.on("exit", () => this.#outage.remove());
  }

  async wait(): Promise<void> {
    const turnStart = this.#event.name === "UserPromptSubmit" && delay(TURN_START_MS);
    for (;;) {
      const connection = new AbortController();
      const silence = setTimeout(() => connection.abort(), SILENCE_MS_MAX);
      try {
        const board = await LeanBoard.open(this.#options, this.#session, connection.signal);
        const paneId = await this.#findPane(board);
        // Not before the pane is found: a pulse that late could bring back an agent that has left since.
        await turnStart;
        if (paneId) await this.#waitOn(board, paneId, silence);
        return;
      } catch {
        this.#board = undefined;
        this.#isEventOwed ||= !this.#hasBeenAnswered;
        if (!this.#outage.isLatest()) return;
      } finally {
        clearTimeout(silence);
        connection.abort();
      }
      await delay(RETRY_MS);
    }
  }

  /** Looks at the agent's process until it has gone. */
  async watch(): Promise<void> {
    const status =
      this.#event.program === "claude" && new ClaudeStatus(this.#reporter.process, this.#startedMs);
    while (isAlive(this.#reporter.process)) {
      if (status && this.#board) await status.tellChange((change) => this.#tell(change));
      await delay(WATCH_MS);
    }
    // It may have had no connection yet, as at the start of a turn.
    const limit = AbortSignal.timeout(HOOK_SECONDS_MAX * 1000);
    const board = this.#board ?? (await LeanBoard.open(this.#options, this.#session, limit));
    await Promise.race([board.report(this.#reporter, { event: "died" }), once(limit, "abort")]);
  }

  /** Gives whether the board heard it. */
  async #tell(happening: Happening): Promise<boolean> {
    const heard = this.#board?.report(this.#reporter, happening).then(Boolean, () => false);
    return Promise.race([heard ?? false, delay(RETRY_MS, false)]);
  }

  /** The hook beside it gives the conversation its pane, and may be the slower. Undefined if it has ended. */
  async #findPane(board: LeanBoard): Promise<string | undefined> {
    const isAlone = this.#isEventOwed || this.#hasBeenAnswered;
    const deadlineMs = Date.now() + (isAlone ? 0 : HOOK_SECONDS_MAX * 1000);
    for (let pauseMs = SEAT_POLL_MS; ; pauseMs = Math.min(2 * pauseMs, RETRY_MS)) {
      const { agent } = await board.report(this.#reporter, { event: "pulse" });
      if (agent && agent.state !== "left") return agent.paneId;
      if (Date.now() < deadlineMs) await delay(pauseMs);
      else return agent && !this.#isEventOwed ? undefined : this.#seat(board);
    }
  }

  /** For a board that missed the conversation's start, or has forgotten it. */
  async #seat(board: LeanBoard): Promise<string | undefined> {
    await reportDeaths(board, this.#reporter);
    const event = this.#event.cause === "clear" ? "switch" : "start";
    return (await board.report(this.#reporter, { event })).agent?.paneId;
  }

  async #waitOn(board: LeanBoard, paneId: string, silence: NodeJS.Timeout): Promise<void> {
    this.#board = board;
    this.#hasBeenAnswered = true;
    for (;;) {
      silence.refresh();
      const pause = delay(SEAT_POLL_MS);
      // By the end of this wait, a later waiter will have come back too.
      const waitMs = this.#isEventOwed ? 2 * RETRY_MS : WAIT_MS;
      const { wake, over } = await board.awaitWake(paneId, this.#rank, waitMs);
      if (over) return;
      if (wake) await this.#nudge();
      const owed = this.#isEventOwed && !wake ? happeningOf(this.#event) : undefined;
      if (owed?.event === "stop") await board.report(this.#reporter, owed);
      this.#isEventOwed = false;
      await pause;
    }
  }

  async #nudge(): Promise<void> {
    if (this.#event.program !== "codex") nudgeClaude();
    // An interrupted Codex keeps its queue for later, and would then take a turn for each nudge.
    this.#hasNudged ||= await nudgeCodex(this.#reporter);
  }
}
