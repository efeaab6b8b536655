import { hash } from "node:crypto";
import type { Host } from "@postroom/server/service";
import { Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import type { RoomState } from "../rules/room-state.js";
import { Batcher } from "../storage/batcher.js";
import type { Connections } from "../storage/postgres/connection.js";
import { unavailable } from "../storage/postgres/link.js";
import { Pause } from "../storage/postgres/pause.js";
import type { PostgresStorage } from "../storage/postgres/postgres-storage.js";
import { describe } from "../storage/postgres/primary.js";
import type { PostgresUrl } from "../storage/postgres/url.js";
import { Arrivals } from "./arrivals.js";
import { listenOn } from "./listening.js";
import { parsePayload, payloadOf } from "./payload.js";
import type { Signal, SignalBus, SignalListener } from "./signal.js";

const PROBE_MS = 500;
const RETRY_MS = 100;
const SIGNALS_PER_NOTIFY = 256;
/** For this long after a signal, messages wait for the signals before them. A store with none pays nothing. */
const ORDERING_MS = 60_000;
/** The longest that they wait. */
const ORDERING_WAIT_MS = 250;
const NOTIFY = "SELECT count(pg_notify($1, payload)) FROM unnest($2::text[]) AS payload";
const ROW = "postgres_listen_url";
const POOLED = `signals need LISTEN, which a transaction pooler does not pass; set ${ROW} to a direct address`;

/** Takes signals to every replica by NOTIFY. One connection sends, listens and is probed, a request at a time. */
export class PostgresBus implements SignalBus {
  readonly #storage: PostgresStorage;
  readonly #conf: ChatConf;
  readonly #url: PostgresUrl;
  readonly #log: Host["log"];
  readonly #channel: string;
  readonly #arrivals: Arrivals;
  /** An item that is no signal asks only for a round trip, which brings every notification that was made before it. */
  readonly #requests = new Batcher((items: Array<Signal | undefined>) => this.#request(items), {
    atOnce: 1,
    weightMax: SIGNALS_PER_NOTIFY,
  });
  readonly #arrivedBefore = new WeakMap<RoomState, Promise<void>>();
  readonly #pause = new Pause();
  readonly #closing = new AbortController();
  #line: Connections | undefined;
  /** The store's connections when this last listened or met a pooler. Once they are replaced, it tries again. */
  #followed: Connections | undefined;
  #lastHeardMs = -Infinity;
  #logged = "";
  #watching: Promise<void> | undefined;

  constructor(
    storage: PostgresStorage,
    url: PostgresUrl,
    listener: SignalListener,
    conf: ChatConf,
    host: Host,
  ) {
    this.#storage = storage;
    this.#conf = conf;
    this.#url = url;
    this.#log = host.log;
    this.#channel = `postroom_${hash("sha256", conf.postgres_schema).slice(0, 32)}`;
    this.#arrivals = new Arrivals(listener, storage.changes, conf);
  }

  /** A server that is away is waited for in the background. */
  async open(): Promise<this> {
    await this.#roundTrip();
    this.#watching = this.#watch();
    return this;
  }

  get isCutOff(): boolean {
    return !this.#followed;
  }

  send(signal: Signal): Promise<void> {
    return this.#requests.add(signal);
  }

  arrivedBefore(state: RoomState): Promise<void> | undefined {
    if (!this.#line || performance.now() - this.#lastHeardMs > ORDERING_MS) return undefined;
    const arrived =
      this.#arrivedBefore.get(state) ??
      new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, ORDERING_WAIT_MS);
        void this.#roundTrip()
          .then(() => this.#arrivals.handedOn())
          .then(() => resolve(clearTimeout(timer)));
      });
    this.#arrivedBefore.set(state, arrived);
    return arrived;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#drop();
    await this.#watching;
  }

  async #watch(): Promise<void> {
    while (!this.#closing.signal.aborted) {
      await this.#pause.wait(this.isCutOff ? RETRY_MS : PROBE_MS);
      await this.#roundTrip();
    }
  }

  #roundTrip(): Promise<void> {
    return this.#requests.add(undefined).catch(() => {});
  }

  async #request(items: ReadonlyArray<Signal | undefined>): Promise<undefined[]> {
    const signals = items.filter((item) => item !== undefined);
    const line = await this.#connected();
    const point = signals.length > 0 ? await this.#storage.changes.now() : 0;
    const payloads = signals.map((signal, index) => payloadOf(signal, point, index));
    try {
      await (signals.length > 0
        ? line.watcher.query(NOTIFY, [this.#channel, payloads])
        : line.watcher.query(""));
      return [];
    } catch (error) {
      this.#drop();
      const problem = `PostgreSQL did not confirm a signal, which may or may not arrive: ${describe(error)}`;
      throw new Refusal("OUTCOME_UNKNOWN", problem);
    }
  }

  async #connected(): Promise<Connections> {
    if (this.#followed?.closed) this.#drop();
    if (!this.#followed) await this.#listen();
    if (this.#line) return this.#line;
    throw new Refusal("STORE_UNAVAILABLE", `PostgreSQL: ${POOLED}`, { row: ROW });
  }

  async #listen(): Promise<void> {
    const { primary } = this.#storage.link;
    const { signal: closing } = this.#closing;
    const line = await listenOn(this.#channel, this.#conf, this.#url, closing, this.#hear).catch(
      (error: unknown) => {
        const problem = `cannot listen for signals${this.#conf[ROW] ? ` at ${ROW}` : ""}: ${describe(error)}`;
        this.#report(problem);
        throw unavailable(problem);
      },
    );
    [this.#line, this.#followed] = [line, primary];
    this.#report(line ? "" : POOLED);
    if (!line) return;
    line.watcher.once("error", () => this.#line === line && this.#drop());
    // Subscribers may have come while nothing listened.
    this.#arrivals.addGap();
  }

  readonly #hear = (payload: string): void => {
    const heard = parsePayload(payload);
    if (!heard) return;
    this.#lastHeardMs = performance.now();
    this.#arrivals.add(heard.signal, heard.point);
  };

  #drop(): void {
    const line = this.#line;
    [this.#line, this.#followed] = [undefined, undefined];
    line?.close();
    if (line && !this.#closing.signal.aborted) this.#arrivals.addGap();
    this.#pause.skip();
  }

  #report(problem: string): void {
    if (problem === this.#logged || this.#closing.signal.aborted) return;
    this.#logged = problem;
    if (problem) this.#log.warn({ problem }, "this replica neither sends nor gets signals");
    else this.#log.info("this replica listens for signals again");
  }
}
