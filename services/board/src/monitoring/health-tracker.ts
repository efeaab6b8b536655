import type { Host } from "@postroom/server/service";
import { printable } from "@postroom/shared/text";

/** The name of the NATS intake as a part. It is the only part whose failure leaves the board durable. */
export const INTAKE = "intake";

/** Tracks which parts of the board are failing, and turns that into health checks and log lines. */
export class HealthTracker {
  readonly #host: Host;
  readonly #hasStore: boolean;
  readonly #problems = new Map<string, string>();

  constructor(host: Host, hasStore: boolean) {
    this.#host = host;
    this.#hasStore = hasStore;
    if (!hasStore) host.log.warn("store is none, so the board is live-only");
    this.#publish();
  }

  /** Says what keeps a part from working, or that nothing does. */
  report(part: string, problem: string | undefined): void {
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

  /** Logs something that needs an operator but leaves the board serving. */
  warn(part: string, message: string): void {
    this.#host.log.warn({ part }, message);
  }

  /** Stops the process. */
  fail(error: Error): void {
    this.#host.fail(error);
  }

  #publish(): void {
    const [problem] = this.#problems.values();
    const storeProblems = this.#problems.size - Number(this.#problems.has(INTAKE));
    this.#host.health.report(problem);
    this.#host.health.reportPart("durable", this.#hasStore && storeProblems === 0);
  }
}
