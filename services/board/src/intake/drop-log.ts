import type { Refusal } from "@postroom/shared/refusal";
import type { Logger } from "pino";

const SESSION_CHARS_MAX = 128;

/** Logs dropped NATS messages: the first at once, and then one line for all those of each pause. */
export class DropLog {
  readonly #log: Logger;
  readonly #pauseMs: number;
  /** The last drop that has not been logged, and how many there are. */
  #unlogged: { session: string; refusal: string; dropped: number } | undefined;
  #isPaused = false;

  constructor(log: Logger, pauseMs: number) {
    this.#log = log;
    this.#pauseMs = pauseMs;
  }

  add(session: string, { message }: Refusal, count: number): void {
    const dropped = (this.#unlogged?.dropped ?? 0) + count;
    this.#unlogged = { session: session.slice(0, SESSION_CHARS_MAX), refusal: message, dropped };
    if (!this.#isPaused) this.#write();
  }

  #write(): void {
    this.#isPaused = this.#unlogged !== undefined;
    if (!this.#isPaused) return;
    this.#log.warn(this.#unlogged, "NATS messages were dropped");
    this.#unlogged = undefined;
    setTimeout(() => this.#write(), this.#pauseMs).unref();
  }
}
