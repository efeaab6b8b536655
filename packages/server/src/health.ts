import type { Server } from "@grpc/grpc-js";
import { HealthImplementation } from "grpc-health-check";
import type { Logger } from "pino";

const CAUSES_LOGGED_MAX = 32;

/** grpc.health.v1, answering alike for the empty name and for the service's full name. */
export class Health {
  readonly #checks = new HealthImplementation();
  readonly #log: Logger;
  readonly #parts = new Map<string, boolean>();
  readonly #published = new Map<string, boolean>();
  /** The causes logged since the service last served. */
  readonly #logged = new Set<string>();
  #service = "";
  #problem: string | undefined;
  #phase: "starting" | "listening" | "stopping" = "starting";

  constructor(log: Logger) {
    this.#log = log;
  }

  get serving(): boolean {
    return this.#problem === undefined && this.#phase !== "stopping";
  }

  /** What a caller would find now. Unlike `serving`, it also holds before there is a port to ask on. */
  get state(): "starting" | "serving" | "not serving" | "stopping" {
    if (this.#phase !== "listening") return this.#phase;
    return this.serving ? "serving" : "not serving";
  }

  /** Says what keeps the service from doing its job, or that nothing does. Each new cause is logged. */
  report(problem: string | undefined): void {
    if (!problem) {
      if (this.#problem) this.#log.info("serving again");
      this.#logged.clear();
    } else if (!this.#logged.has(problem) && this.#logged.size < CAUSES_LOGGED_MAX) {
      this.#logged.add(problem);
      this.#log.error({ problem }, "not serving");
    }
    this.#problem = problem;
    this.#publish();
  }

  /** Sets a further check, named "<the service's full name>/<part>". */
  reportPart(part: string, serving: boolean): void {
    this.#parts.set(part, serving);
    this.#publish();
  }

  addToServer(server: Server, service: string): void {
    this.#service = service;
    this.#publish();
    this.#checks.addToServer(server);
  }

  listening(): void {
    this.#phase = "listening";
  }

  stop(): void {
    this.#phase = "stopping";
    this.#publish();
  }

  #publish(): void {
    if (!this.#service) return;
    this.#set("", this.serving);
    this.#set(this.#service, this.serving);
    for (const [part, serving] of this.#parts) this.#set(`${this.#service}/${part}`, serving);
  }

  /** Watchers hear of every status that is set, so only a change is passed on. */
  #set(name: string, serving: boolean): void {
    if (this.#published.get(name) === serving) return;
    this.#published.set(name, serving);
    this.#checks.setStatus(name, serving ? "SERVING" : "NOT_SERVING");
  }
}
