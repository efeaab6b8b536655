import type { Host } from "@postroom/server/service";
import { printable } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";

/** The name of the NATS intake as a part. It is the only part whose failure leaves the board durable. */
export const INTAKE = "intake";
export const STORE = "store";
/** A session is the part of this name, followed by its own. */
export const SESSION = "session ";

/** Tracks which parts of the board are failing, and turns that into health checks and log lines. */
export class HealthTracker {
  readonly #host: Host;
  readonly #conf: BoardConf;
  readonly #problems = new Map<string, string>();
  #storeFailedMs = -Infinity;

  constructor(host: Host, conf: BoardConf) {
    this.#host = host;
    this.#conf = conf;
    if (conf.store === "none") host.log.warn("store is none, so the board is live-only");
    this.#publish();
  }

  /** Says what keeps a part from working, or that nothing does. */
  report(part: string, problem: string | undefined): void {
    if (this.#problems.has(STORE)) this.#storeFailedMs = performance.now();
    const isNews = this.#problems.has(part) !== (problem !== undefined);
    if (problem === undefined && !isNews) return;
    if (problem === undefined) {
      this.#problems.delete(part);
      this.#host.log.info({ part }, "recovered");
    } else {
      this.#problems.set(part, printable(`${part}: ${problem}`));
      if (isNews)
        this.#host.log.warn({ part, problem }, part === INTAKE ? "not taking posts from NATS" : "live-only");
    }
    this.#publish();
  }

  /** Whether the store is failing, or was in the last `ms`. */
  storeFailedWithin(ms: number): boolean {
    return this.#problems.has(STORE) || performance.now() - this.#storeFailedMs < ms;
  }

  /** Logs something that needs an operator but leaves the board serving. */
  warn(part: string, message: string): void {
    this.#host.log.warn({ part }, message);
  }

  /** Stops the process. */
  fail(error: Error): void {
    this.#host.fail(error);
  }

  #publish(): void {
    const failing = [...this.#problems.keys()];
    const cause = failing.find((part) => !part.startsWith(SESSION) || this.#sessionsCount());
    this.#host.health.report(cause && this.#problems.get(cause));
    this.#host.health.reportPart(
      "durable",
      this.#conf.store !== "none" && failing.every((part) => part === INTAKE),
    );
  }

  /**
   * Whether a failing session takes the whole board out of service. Embedded sessions share one disk. A
   * bucket can fail by itself, so there sessions count only while they catch up after an outage.
   */
  #sessionsCount(): boolean {
    const { store, nats_timeout_ms } = this.#conf;
    return store !== "jetstream" || performance.now() - this.#storeFailedMs < nats_timeout_ms;
  }
}
