import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { Host } from "@postroom/server/service";
import { Refusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import type { ChatConf } from "../../conf.js";
import { CHAT_FORMAT } from "../format.js";
import { type Connections, readPassword } from "./connection.js";
import { Pause } from "./pause.js";
import { describe, findPrimary, inspect, type ServerFacts } from "./primary.js";
import { install, storedVersion } from "./schema.js";
import type { PostgresUrl } from "./url.js";

const PROBE_MS = 500;
const RETRY_MS = 250;

/** Keeps a replica connected to the writable primary, wherever that moves, and reports its health. */
export class Link {
  readonly #conf: ChatConf;
  readonly #url: PostgresUrl;
  readonly #host: Host;
  readonly #pause = new Pause();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #primary: Connections | undefined;
  #problem = "not connected yet";
  #writeProblem: string | undefined;
  /** What was last logged of the server. */
  #reported = "";
  /** A schema that goes missing later is not made again, as it may be in the middle of a restore. */
  #installed = false;
  readonly #closing = new AbortController();
  #watching: Promise<void> | undefined;

  constructor(conf: ChatConf, url: PostgresUrl, host: Host) {
    this.#conf = conf;
    this.#url = url;
    this.#host = host;
  }

  /** A server that is away is waited for in the background. One that is unfit is a StartupError. */
  async open(): Promise<void> {
    if (this.#conf.postgres_password_file) readPassword(this.#conf);
    await this.#probe().catch((error: unknown) => {
      if (error instanceof StartupError) throw error;
      this.drop(describe(error));
    });
    this.#watching = this.#watch();
  }

  /** Refuses at once while there is no primary. */
  get primary(): Connections {
    if (!this.#primary) throw unavailable(this.#problem);
    return this.#primary;
  }

  get refusesWrites(): boolean {
    return this.#writeProblem !== undefined;
  }

  /** Waits until a primary answers a probe, or the time is up. */
  async probed(timeoutMs: number): Promise<void> {
    if (this.#closed) return;
    this.doubt();
    await once(this.#events, "probed", { signal: AbortSignal.timeout(timeoutMs) }).catch(() => {});
  }

  /** After a `drop`, runs `step` as the primary is found again, before any request is sent to it. */
  whenFound(step: () => void): void {
    this.#events.once("probed", step);
  }

  /** A request has failed in a way that may mean that the primary is gone. */
  doubt(): void {
    this.#pause.skip();
  }

  /** Says why writes fail although the primary answers, or that they no longer do. */
  noteWrites(problem: string | undefined): void {
    if (problem === this.#writeProblem) return;
    this.#writeProblem = problem;
    if (this.#primary) this.#reportHealth();
  }

  /** Fails every request that is under way, and refuses all others until the primary has been found again. */
  drop(problem: string): void {
    this.#primary?.close();
    this.#primary = undefined;
    this.#problem = problem;
    if (this.#closed) return;
    this.#reportHealth();
    this.#host.health.reportPart("standby", false);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.drop("the server is stopping");
    this.#pause.skip();
    await this.#watching;
  }

  get #closed(): boolean {
    return this.#closing.signal.aborted;
  }

  async #watch(): Promise<void> {
    while (!this.#closed) {
      if (this.#primary) await this.#pause.wait(PROBE_MS);
      if (!this.#primary && !this.#closed) await delay(RETRY_MS);
      if (this.#closed) return;
      await this.#probe().catch((error: unknown) => this.drop(describe(error)));
    }
  }

  async #probe(): Promise<void> {
    if (this.refusesWrites && this.#url.hosts.length > 1) await this.#dropIfReplaced();
    const known = this.#primary;
    const primary = known ?? (await this.#find());
    // Left for the next probe, a broken link would later fail the requests that its mended pool had under way.
    if (!known) primary.watcher.once("error", () => this.doubt());
    try {
      const facts = await inspect(primary);
      await this.#checkSchema(primary);
      if (this.#closed || primary.closed) throw new Error(this.#problem);
      this.#primary = primary;
      this.#report(primary.address, facts);
      this.#events.emit("probed");
    } catch (error) {
      primary.close();
      throw error instanceof StartupError ? error : new Error(`${primary.address}: ${describe(error)}`);
    }
  }

  #find(): Promise<Connections> {
    return findPrimary(this.#conf, this.#url, this.#closing.signal);
  }

  /** A primary whose standby has been promoted still answers, while each write to it waits for ever. */
  async #dropIfReplaced(): Promise<void> {
    const known = this.#primary;
    const newest = known && (await this.#find().catch(() => undefined));
    newest?.close();
    if (known && newest && newest.timeline > known.timeline) this.drop(`${newest.address} has been promoted`);
  }

  async #checkSchema({ watcher }: Connections): Promise<void> {
    const { postgres_schema: schema, postgres_timeout_ms: timeoutMs } = this.#conf;
    const version = await storedVersion(watcher, schema);
    if (version === 0 && this.#installed) throw new Error(`postgres_schema ${schema} has lost its tables`);
    if (version < CHAT_FORMAT.version) await install(watcher, schema, timeoutMs);
    this.#installed = true;
  }

  #report(address: string, { synchronous, standbys, logsValues }: ServerFacts): void {
    const { log, health } = this.#host;
    const confirms = synchronous && standbys > 0;
    this.#reportHealth();
    health.reportPart("standby", confirms && !this.refusesWrites);
    const report = String([address, synchronous, confirms, logsValues]);
    if (report === this.#reported) return;
    this.#reported = report;
    const fields = { primary: address, standby_confirms: confirms };
    if (confirms) log.info(fields, "a standby confirms each commit");
    else if (synchronous)
      log.error(fields, "no standby confirms commits: they wait for one, and none is connected");
    else log.warn(fields, "no standby confirms commits, so a failover can lose acknowledged writes");
    if (logsValues)
      log.warn(
        { primary: address },
        "PostgreSQL can write message bodies to its log; set log_parameter_max_length and log_parameter_max_length_on_error to 0",
      );
  }

  #reportHealth(): void {
    const problem = this.#primary ? this.#writeProblem : this.#problem;
    this.#host.health.report(problem && `PostgreSQL: ${problem}`);
  }
}

export function unavailable(problem: string): Refusal {
  return new Refusal("STORE_UNAVAILABLE", `PostgreSQL: ${problem}`);
}
