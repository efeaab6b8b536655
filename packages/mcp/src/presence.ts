import { setTimeout as sleep } from "node:timers/promises";
import type { BoardClient } from "@postroom/client";
import { isAlive } from "@postroom/client/agent/identity";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { Caller } from "./callers.js";

interface Followed {
  readonly caller: Caller;
  paneId: string;
  timer?: NodeJS.Timeout;
  /** The last pulse, until it is answered. */
  pulsing?: Promise<void>;
}

const CONVERSATIONS_MAX = 256;
/** Until the board has said how often it wants a pulse. */
const FIRST_PULSE_MS = 5000;
const END_MS_MAX = 1000;
/** A process that is killed closes its pipes a moment before it is seen to have gone. */
const DYING_MS = 30;

/** Tells the board that this server's conversations are alive, and in the end how they were lost. */
export class Presence {
  readonly #board: BoardClient;
  readonly #session: string;
  readonly #followed = new LRUCache<string, Followed>({
    max: CONVERSATIONS_MAX,
    dispose: ({ timer }) => clearTimeout(timer),
  });
  #pulseMs = FIRST_PULSE_MS;

  constructor(board: BoardClient, session: string) {
    this.#board = board;
    this.#session = session;
  }

  /** Starts the caller's pulses. They make no pane, so a server that is started only to be listed leaves no trace. */
  follow(caller: Caller, paneId = ""): void {
    // A client that names its conversations is not also one without a name.
    if (caller.conversation !== "") this.#followed.delete("");
    // A subagent may have a server of its own, whose end is not its parent's.
    if (caller.subagent || this.#followed.get(caller.conversation)?.paneId === paneId) return;
    const followed: Followed = { caller, paneId };
    this.#followed.set(caller.conversation, followed);
    followed.pulsing = this.#pulse(followed);
  }

  /** The pane that the caller last had, or "". */
  paneIdOf({ conversation }: Caller): string {
    return this.#followed.peek(conversation)?.paneId ?? "";
  }

  /** If the board is away, it finds out later, from the missing pulses. */
  async end(): Promise<void> {
    const ending = [...this.#followed.values()];
    this.#followed.clear();
    const reports = ending.map(async ({ caller, paneId, pulsing }) => {
      // A pulse that came after the end would bring the agent back.
      await Promise.all([pulsing, sleep(DYING_MS)]);
      const event = isAlive(caller.process) ? "disconnect" : "died";
      const named = event === "died" && caller.conversation === "" && paneId !== "" && { paneId };
      await this.#board.report({ ...caller, ...named, session: this.#session, event });
    });
    await Promise.race([Promise.allSettled(reports), sleep(END_MS_MAX, undefined, { ref: false })]);
  }

  async #pulse(followed: Followed): Promise<void> {
    const { caller } = followed;
    try {
      const { agent, pulseMs } = await this.#board.report({
        ...caller,
        session: this.#session,
        event: "pulse",
      });
      this.#pulseMs = pulseMs;
      followed.paneId = agent?.paneId ?? followed.paneId;
    } catch (error) {
      if (isRefusal(error, "FORBIDDEN", "UNAUTHENTICATED")) return;
    }
    if (this.#followed.peek(caller.conversation) !== followed) return;
    followed.timer = setTimeout(() => {
      followed.pulsing = this.#pulse(followed);
    }, this.#pulseMs).unref();
  }
}
