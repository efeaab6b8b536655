import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import type { Logger } from "pino";
import type { IntakeMark } from "../model/board.js";
import type { Command } from "../model/plan.js";
import { postCommand, registerCommand, sessionName } from "../session/commands.js";
import type { Context } from "../session/context.js";
import type { Sessions } from "../session/sessions.js";
import { readPayload } from "./payload.js";
import { sessionOfSubject } from "./subjects.js";

export interface Published {
  readonly subject: string;
  readonly data: Uint8Array;
  /** Absent on a broker without JetStream, where no message comes twice. */
  readonly mark?: IntakeMark;
}

/** Turns NATS messages into writes. A publisher hears no refusal, so what is refused is counted. */
export class Dispatcher {
  readonly #context: Context;
  readonly #sessions: Sessions;
  readonly #log: Logger;

  constructor(context: Context, sessions: Sessions, log: Logger) {
    this.#context = context;
    this.#sessions = sessions;
    this.#log = log;
  }

  /** Resolves once all are applied. */
  async dispatch(messages: readonly Published[], signal: AbortSignal): Promise<void> {
    const bySession = new Map<string, Published[]>();
    for (const message of messages) {
      const name = sessionOfSubject(message.subject);
      const group = bySession.get(name) ?? [];
      bySession.set(name, group);
      group.push(message);
    }
    await Promise.all([...bySession].map(([name, group]) => this.#dispatchTo(name, group, signal)));
  }

  async #dispatchTo(name: string, messages: readonly Published[], signal: AbortSignal): Promise<void> {
    if (!this.#unlessRefused(name, () => sessionName(name))) {
      return this.#context.metrics.undecodable.inc(messages.length);
    }
    const commands = messages.flatMap(
      (message) => this.#unlessRefused(name, () => this.#commandOf(message)) ?? [],
    );
    const refused = messages.length - (commands.length > 0 ? await this.#write(name, commands, signal) : 0);
    if (refused > 0) await this.#sessions.use(name, (session) => session.count("undecodable", refused));
  }

  /**
   * Returns how many of the commands were within the limits. Past unsaved_bytes_max it waits for the store
   * to come back. Any other limit concerns this session alone, so waiting would hold up the others for nothing.
   */
  async #write(name: string, commands: readonly Command[], signal: AbortSignal): Promise<number> {
    for (;;) {
      try {
        const receipts = await this.#sessions.useToWrite(name, (session) => session.write(commands));
        return receipts.filter(({ verdict }) => verdict !== "roster-full").length;
      } catch (error) {
        if (!isRefusal(error, "LIMIT_REACHED")) throw error;
        this.#logRefusal(name, error);
        if (error.metadata.row !== "unsaved_bytes_max") return 0;
        await delay(this.#context.conf.upkeep_ms, undefined, { signal });
      }
    }
  }

  #commandOf({ subject, data, mark }: Published): Command {
    const { conf } = this.#context;
    return subject.endsWith(".post")
      ? postCommand(conf, readPayload("post", data), mark)
      : registerCommand(conf, readPayload("register", data), mark);
  }

  #unlessRefused<T>(name: string, attempt: () => T): T | undefined {
    try {
      return attempt();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.#logRefusal(name, error);
      return undefined;
    }
  }

  #logRefusal(session: string, { message }: Refusal): void {
    this.#log.debug({ session, refusal: message }, "a NATS message was refused");
  }
}
