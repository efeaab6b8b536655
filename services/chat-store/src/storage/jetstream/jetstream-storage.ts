import { setTimeout as delay } from "node:timers/promises";
import { connectBroker, requireSafeBroker, untilBrokerAnswers } from "@postroom/server/broker";
import type { Host } from "@postroom/server/service";
import { Refusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import type { NatsConnection } from "nats";
import type { ChatConf } from "../../conf.js";
import type { RoomChange } from "../../rules/room.js";
import { flushMetrics, type ObserveFlush } from "../flush-metrics.js";
import type { StoredRoom } from "../layout/stored-room.js";
import type { ChatStorage, StagedRoom, StorageListener } from "../storage.js";
import { BrokerRooms, RECENT_BYTES_MAX } from "./broker-rooms.js";
import { ensureStreams } from "./streams.js";

/** The largest record, with room for its headers. */
const PAYLOAD_BYTES_MIN = RECENT_BYTES_MAX + 16 * 1024;

/**
 * Rooms on a JetStream broker, shared by any number of replicas. This class watches the link: while a
 * probe cannot be written, health says so and calls are refused at once.
 */
export class JetStreamStorage implements ChatStorage {
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #listener: StorageListener;
  readonly #observeFlush: ObserveFlush;
  readonly #closing = new AbortController();
  #connection: NatsConnection | undefined;
  #rooms: BrokerRooms | undefined;
  #streamsChecked = false;
  #problem: string | undefined;
  /** When this connection to a broker last passed a probe, or was given up for another. */
  #hopefulMs = performance.now();

  /** Makes one attempt before it returns. A broker that is merely away is waited for afterwards. */
  static async open(conf: ChatConf, host: Host, listener: StorageListener): Promise<JetStreamStorage> {
    const storage = new JetStreamStorage(conf, host, listener);
    try {
      await storage.#probe();
    } catch (error) {
      if (error instanceof StartupError) {
        await storage.close();
        throw error;
      }
      storage.#report(messageOf(error));
    }
    storage.#watch().catch((error: Error) => storage.#closing.signal.aborted || host.fail(error));
    return storage;
  }

  private constructor(conf: ChatConf, host: Host, listener: StorageListener) {
    this.#conf = conf;
    this.#host = host;
    this.#listener = listener;
    this.#observeFlush = flushMetrics(host.metrics);
  }

  async room(name: string, atLeast?: number): Promise<StoredRoom | undefined> {
    return (await this.#reachable().heads.get(name, atLeast))?.room;
  }

  async commit(change: RoomChange): Promise<boolean> {
    return this.#reachable().commit(change);
  }

  stage(name: string): StagedRoom {
    return this.#reachable().stage(name);
  }

  async roomNames(prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#reachable().roomNames(prefix, after, limit);
  }

  async inboxNames(member: string, after: string, limit: number): Promise<string[]> {
    return this.#reachable().inboxNames(member, after, limit);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#connection?.close();
  }

  #reachable(): BrokerRooms {
    if (!this.#rooms || this.#problem)
      throw new Refusal("STORE_UNAVAILABLE", `the broker is away: ${this.#problem}`);
    return this.#rooms;
  }

  async #watch(): Promise<never> {
    const { signal } = this.#closing;
    for (;;) {
      await delay(this.#problem ? this.#conf.nats_retry_ms : this.#conf.nats_probe_ms, undefined, { signal });
      await untilBrokerAnswers(
        this.#conf,
        signal,
        () => this.#probe(),
        (problem) => {
          this.#report(problem);
          this.#tryAnotherBroker();
        },
      );
    }
  }

  async #probe(): Promise<void> {
    this.#connection ??= await connectBroker(this.#conf, "postroom chat-store");
    checkBroker(this.#connection);
    this.#rooms ??= new BrokerRooms(this.#connection, this.#conf, this.#listener, this.#observeFlush);
    // Only once: streams that vanish later are lost data, which empty ones must not paper over.
    if (!this.#streamsChecked) await ensureStreams(this.#rooms.api, this.#conf.nats_replicas);
    this.#streamsChecked = true;
    await this.#rooms.probe();
    this.#hopefulMs = performance.now();
    this.#report(undefined);
  }

  /** A broker that is cut off from its cluster keeps its clients, so the connection never moves by itself. */
  #tryAnotherBroker(): void {
    const { nats_url, nats_timeout_ms, nats_probe_ms } = this.#conf;
    if (nats_url.length === 1 || performance.now() - this.#hopefulMs < nats_probe_ms + nats_timeout_ms)
      return;
    this.#hopefulMs = performance.now();
    this.#connection?.reconnect().catch(() => {});
  }

  #report(problem: string | undefined): void {
    const lost = problem && !this.#problem;
    this.#problem = problem?.replace("STORE_UNAVAILABLE: ", "");
    this.#host.health.report(problem);
    // Subscribers look again, are refused, and so move to a replica that can still see the store.
    if (lost) this.#listener.mayHaveMissedNews();
  }
}

function checkBroker(connection: NatsConnection): void {
  const { info } = connection;
  if (!info) throw new Error("the connection to the broker is down");
  requireSafeBroker(connection, "chat-store");
  if (!info.jetstream) throw new StartupError("the broker at nats_url has JetStream turned off");
  if (info.max_payload < PAYLOAD_BYTES_MIN) {
    throw new StartupError(
      `the broker's max_payload is ${info.max_payload}, and chat-store needs ${PAYLOAD_BYTES_MIN}`,
    );
  }
}
