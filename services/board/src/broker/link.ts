import { setMaxListeners } from "node:events";
import { connectBroker, requireSafeBroker } from "@postroom/server/broker";
import { Events, type JetStreamManager, type NatsConnection } from "nats";
import type { BoardConf } from "../conf.js";

/** A connection, for as long as it is unbroken. */
export interface Broker {
  readonly conf: BoardConf;
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  /** Aborts when the connection breaks. */
  readonly lost: AbortSignal;
}

/** The board's one connection to NATS. It is made on first use, and mends itself from then on. */
export class BrokerLink {
  readonly #conf: BoardConf;
  #connecting: Promise<void> | undefined;
  #broker: Broker | undefined;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  /** Throws at once while the connection is broken, where the client would queue a request. */
  async broker(): Promise<Broker> {
    this.#connecting ??= this.#connect().catch((error: unknown) => {
      this.#connecting = undefined;
      throw error;
    });
    await this.#connecting;
    const broker = this.#broker as Broker;
    broker.lost.throwIfAborted();
    if (this.#conf.nats_replicas > 1) requireSafeBroker(broker.connection, "nats_replicas above 1");
    return broker;
  }

  /** Tries another broker, if there is one. A node cut off from its cluster still keeps its connections. */
  async moveOn(): Promise<void> {
    if (this.#conf.nats_url.length > 1 && !this.#broker?.lost.aborted)
      await this.#broker?.connection.reconnect();
  }

  async close(): Promise<void> {
    await this.#broker?.connection.close();
  }

  async #connect(): Promise<void> {
    const connection = await connectBroker(this.#conf, "postroom-board");
    const manager = await connection.jetstreamManager({
      checkAPI: false,
      timeout: this.#conf.nats_timeout_ms,
    });
    void this.#follow(connection, manager);
  }

  async #follow(connection: NatsConnection, manager: JetStreamManager): Promise<void> {
    const connected = (): AbortController => {
      const breaker = new AbortController();
      setMaxListeners(0, breaker.signal);
      this.#broker = { conf: this.#conf, connection, manager, lost: breaker.signal };
      return breaker;
    };
    let breaker = connected();
    for await (const { type } of connection.status()) {
      if (type === Events.Disconnect) breaker.abort(new Error("the broker is away"));
      if (type === Events.Reconnect) breaker = connected();
    }
  }
}
