import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, limitReached, Refusal } from "@postroom/shared/refusal";
import type { Logger } from "pino";
import type { IntakeMark } from "../model/intake-mark.js";
import type { Command } from "../model/plan.js";
import { isSessionName, postCommand, registerCommand, sessionName } from "../session/commands.js";
import type { Context } from "../session/context.js";
import { Pace } from "../session/pace.js";
import type { Receipt } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { cutToLimits } from "./cut.js";
import { DropLog } from "./drop-log.js";
import { readPayload } from "./payload.js";
import { sessionOfSubject } from "./subjects.js";

export interface Published {
  readonly subject: string;
  readonly data: Uint8Array;
  /** Absent on a broker without JetStream, where no message comes twice. */
  readonly mark?: IntakeMark;
}

/** Turns NATS messages into writes. A publisher hears no refusal, so what is refused is counted and logged. */
export class Dispatcher {
  readonly #context: Context;
  readonly #sessions: Sessions;
  readonly #dropLog: DropLog;

  constructor(context: Context, sessions: Sessions, log: Logger) {
    this.#context = context;
    this.#sessions = sessions;
    this.#dropLog = new DropLog(log, context.conf.drop_log_ms);
  }

  /** Resolves once all are applied, with the marks of those that this replica stored. */
  async dispatch(messages: readonly Published[], signal: AbortSignal): Promise<IntakeMark[]> {
    const bySession = new Map<string, Published[]>();
    for (const message of messages) {
      const name = sessionOfSubject(this.#context.conf.intake_sessions, message.subject);
      if (name === undefined) continue;
      const group = bySession.get(name) ?? [];
      bySession.set(name, group);
      group.push(message);
    }
    const stored = await Promise.all(
      [...bySession].map(([name, group]) => this.#dispatchTo(name, group, signal)),
    );
    return stored.flat();
  }

  /**
   * Counts and logs messages that are given up. If a named board's name is not valid, they count in the
   * session before its colon.
   */
  async drop(name: string, refusal: Refusal, count = 1): Promise<void> {
    this.#dropLog.add(name, refusal, count);
    const counter = [name, name.replace(/:.*/s, "")].find(isSessionName);
    if (counter) await this.#sessions.use(counter, (session) => session.count("undecodable", count));
    else this.#context.metrics.undecodable.inc(count);
  }

  async #dispatchTo(
    name: string,
    messages: readonly Published[],
    signal: AbortSignal,
  ): Promise<IntakeMark[]> {
    const commands: Command[] = [];
    const pace = new Pace();
    for (const message of messages) {
      if (pace.isDue) await pace.rest();
      try {
        sessionName(name);
        commands.push(this.#commandOf(message));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        await this.drop(name, error);
      }
    }
    const receipts = commands.length > 0 ? await this.#write(name, commands, signal) : [];
    return receipts.flatMap(({ stored, changes }) => (stored && changes.at(-1)?.intake) || []);
  }

  /**
   * Past unsaved_bytes_max it waits for the store to come back. Any other limit concerns this session alone,
   * so waiting would hold up the others for nothing.
   */
  async #write(name: string, commands: readonly Command[], signal: AbortSignal): Promise<Receipt[]> {
    const { roster_max, upkeep_ms } = this.#context.conf;
    for (;;) {
      try {
        const receipts = await this.#sessions.useToWrite(name, (session) => session.write(commands));
        const refused = receipts.filter(({ verdict }) => verdict === "roster-full").length;
        if (refused > 0)
          await this.drop(name, limitReached("roster_max", roster_max, "the roster is full"), refused);
        return receipts;
      } catch (error) {
        if (!isRefusal(error, "LIMIT_REACHED")) throw error;
        if (error.metadata.row !== "unsaved_bytes_max") {
          await this.drop(name, error, commands.length);
          return [];
        }
        await delay(upkeep_ms, undefined, { signal });
      }
    }
  }

  #commandOf({ subject, data, mark }: Published): Command {
    const { conf } = this.#context;
    return subject.endsWith(".post")
      ? postCommand(conf, cutToLimits(conf, readPayload("post", data)), mark)
      : registerCommand(conf, cutToLimits(conf, readPayload("register", data)), mark);
  }
}
