import { setTimeout as delay } from "node:timers/promises";
import { StartupError } from "@postroom/shared/startup-error";
import type { BrokerConf } from "../conf.js";
import { BrokerError, problemOf } from "../error.js";
import type { Broker, Exchange, Incoming, Outgoing } from "../exchange.js";
import { Connection } from "./connection.js";
import { dial } from "./dial.js";
import { findBroker, type Needs } from "./find-broker.js";

/** Trouble that does not happen again is forgotten after this many times nats_probe_ms. */
const TROUBLE_PROBES = 5;

/** The service that a link works for. */
export interface LinkOwner {
  /** Throws unless the service can work through this connection. A StartupError ends the link. */
  probe(connection: Connection): Promise<void>;
  /** Hears what is wrong, or that nothing is, after every probe and at any trouble. */
  report(problem: string | undefined): void;
  /** Hears of a StartupError that came after `start` had resolved. */
  fail(error: Error): void;
}

/**
 * Keeps a service connected to one of its brokers, by one connection at a time. It probes that broker, and
 * moves to the next when the connection breaks or the probes keep failing.
 */
export class Link implements Broker {
  readonly conf: BrokerConf;
  readonly #name: string;
  readonly #needs: Needs;
  readonly #subscriptions = new Map<string, (message: Incoming) => void>();
  readonly #closing = new AbortController();
  #owner: LinkOwner | undefined;
  #connection: Connection | undefined;
  #connecting: Promise<Connection> | undefined;
  /** The place in nats_url at which the next search for a broker starts. */
  #nextIndex: number;
  /** When the connection was made, or last passed a probe. */
  #workedMs = 0;
  /** A broker has accepted the credentials, and then denied a subscription or fallen silent. */
  #failedAfterLogin = false;
  #outage: string | undefined;
  #trouble: { readonly problem: string; readonly untilMs: number } | undefined;

  constructor(conf: BrokerConf, name: string, needs: Needs) {
    this.conf = conf;
    this.#name = name;
    this.#needs = needs;
    this.#nextIndex = Math.floor(Math.random() * conf.nats_url.length);
  }

  get clustered(): boolean {
    return this.#connection?.clustered ?? false;
  }

  /** Why the latest probe failed, if it did. A service refuses work at once while there is one. */
  get outage(): string | undefined {
    return this.#outage;
  }

  /** Resolves after one attempt, even if the brokers are away, and goes on trying. */
  async start(owner: LinkOwner): Promise<void> {
    this.#owner = owner;
    await this.#check(owner).catch((error: unknown) => {
      this.close();
      throw error;
    });
    this.#keepChecking(owner).catch((error: Error) => this.#closing.signal.aborted || owner.fail(error));
  }

  /** The open connection. One that has just broken is waited for, but not during an outage. */
  async connection(): Promise<Connection> {
    if (this.#connection && !this.#connection.closed.aborted) return this.#connection;
    if (this.#outage) throw new BrokerError(this.#outage, "unsent");
    return this.#connect().catch((error: unknown) =>
      Promise.reject(new BrokerError(problemOf(error), "unsent")),
    );
  }

  async exchange(exchange: Exchange): Promise<void> {
    return (await this.connection()).exchange(exchange);
  }

  /** Sends a message that needs no answer, and that may be lost. */
  tell(message: Outgoing): void {
    this.#connection?.tell(message);
  }

  /** Call it before `start`. It holds on every connection, but misses what is published between two. */
  subscribe(subject: string, hear: (message: Incoming) => void): void {
    this.#subscriptions.set(subject, hear);
  }

  close(): void {
    this.#closing.abort();
    this.#connection?.close("the service is stopping");
  }

  async #keepChecking(owner: LinkOwner): Promise<never> {
    const { signal } = this.#closing;
    for (;;) {
      if (this.#outage) await delay(this.conf.nats_retry_ms, undefined, { signal });
      // A connection that closes cuts the wait short.
      else
        await delay(this.conf.nats_probe_ms, undefined, { signal: this.#connection?.closed }).catch(() => {});
      signal.throwIfAborted();
      await this.#check(owner);
    }
  }

  async #check(owner: LinkOwner): Promise<void> {
    try {
      await owner.probe(
        this.#connection?.closed.aborted === false ? this.#connection : await this.#connect(),
      );
      this.#workedMs = performance.now();
      this.#outage = undefined;
    } catch (error) {
      if (error instanceof StartupError) throw error;
      this.#outage = problemOf(error);
      this.#leaveIfFailing();
    }
    this.#report();
  }

  /**
   * A broker that is cut off from its cluster, or has lost JetStream, keeps its clients. Even a single address
   * may lead to another, since a name or a load balancer can stand for a whole cluster.
   */
  #leaveIfFailing(): void {
    const { nats_url, nats_probe_ms, nats_timeout_ms } = this.conf;
    const mayHaveOthers = nats_url.length > 1 || this.clustered;
    if (mayHaveOthers && performance.now() - this.#workedMs >= nats_probe_ms + nats_timeout_ms) {
      this.#connection?.close("the broker was given up for another");
    }
  }

  #connect(): Promise<Connection> {
    this.#connecting ??= this.#search().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #search(): Promise<Connection> {
    const { nats_url: urls } = this.conf;
    const inTurn = [...urls.slice(this.#nextIndex), ...urls.slice(0, this.#nextIndex)];
    try {
      const { url, connection } = await findBroker(inTurn, this.#needs, (next) => this.#open(next));
      this.#nextIndex = (urls.indexOf(url) + 1) % urls.length;
      this.#workedMs = performance.now();
      this.#connection = connection;
      return connection;
    } catch (error) {
      // The conf has worked once, so what is wrong now is at the brokers, and may be put right there.
      throw this.#connection || this.#failedAfterLogin ? new Error(problemOf(error)) : error;
    }
  }

  async #open(url: URL): Promise<Connection> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    const nats = await dial(this.conf, url, this.#name);
    const connection = new Connection(this.conf, nats, (problem) => this.#noteTrouble(problem));
    for (const [subject, hear] of this.#subscriptions) connection.subscribe(subject, hear);
    await connection.flush().catch((error: unknown) => {
      this.#failedAfterLogin = true;
      throw error;
    });
    if (signal.aborted) connection.close();
    return connection;
  }

  /** Reports, for a while, a failure that probes do not meet and that leaves other work possible. */
  #noteTrouble(problem: string): void {
    this.#trouble = { problem, untilMs: performance.now() + TROUBLE_PROBES * this.conf.nats_probe_ms };
    this.#report();
  }

  #report(): void {
    if (this.#closing.signal.aborted) return;
    if (this.#trouble && performance.now() >= this.#trouble.untilMs) this.#trouble = undefined;
    this.#owner?.report(this.#outage ?? this.#trouble?.problem);
  }
}
