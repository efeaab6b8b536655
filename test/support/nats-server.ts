import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "nats";
import { Child } from "./child.js";
import { clusteredBrokerEnv, minorVersionOf, natsServerBin } from "./nats-binary.js";
import { freePort } from "./scope.js";

/** A real nats-server on loopback. It comes back from a kill on the same port, with the same folder. */
export class NatsServer {
  child;
  #earlierLog = "";

  /**
   * `lines` are added to its conf, with `clustered` if they join it to others. `sync: false` leaves JetStream's default
   * of not flushing each write, and `jetstream: false` leaves JetStream out. `bin` is the program, and may
   * be changed between starts, as in an upgrade.
   */
  static async create(
    scope,
    { lines = [], clustered = false, sync = true, jetstream = true, bin = natsServerBin() } = {},
  ) {
    const own = { dir: scope.tempDir(), port: await freePort() };
    return Object.assign(new NatsServer(), { scope, lines, clustered, sync, jetstream, bin, ...own });
  }

  get url() {
    return `nats://127.0.0.1:${this.port}`;
  }

  get storeDir() {
    return join(this.dir, "store");
  }

  /** What it has logged, over all its starts. */
  get log() {
    return this.#earlierLog + (this.child?.stderr ?? "");
  }

  async start() {
    const { bin } = this;
    const knowsSync = minorVersionOf(bin) >= 10;
    const settings = [
      `store_dir: ${JSON.stringify(this.storeDir)}`,
      // Each bounded stream reserves its bound, which would otherwise be checked against the free disk.
      "max_file_store: 1TB",
      "max_memory_store: 1GB",
      ...(this.sync && knowsSync ? ["sync_interval: always"] : []),
    ];
    const conf = [
      `listen: "127.0.0.1:${this.port}"`,
      ...(this.jetstream ? ["jetstream {", ...settings, "}"] : []),
      ...this.lines,
    ];
    const file = join(this.dir, "nats.conf");
    writeFileSync(file, `${conf.join("\n")}\n`);
    this.#earlierLog = this.log;
    const env = this.clustered ? clusteredBrokerEnv(bin) : {};
    this.child = new Child(this.scope, bin, ["-c", file], { env });
    await this.child.printed(/Server is ready/);
    return this;
  }

  kill(signal = "SIGKILL") {
    return this.child.kill(signal);
  }

  async restart(signal = "SIGKILL") {
    await this.kill(signal);
    return this.start();
  }

  /** A client that reconnects for as long as the scope lasts. */
  async connect(options = {}) {
    const connection = await connect({
      servers: this.url,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 50,
      ...options,
    });
    this.scope.defer(() => connection.close());
    return connection;
  }
}

export async function startNats(scope, options = {}) {
  return (await NatsServer.create(scope, options)).start();
}

/** The JetStream management API, through one broker. */
export async function managerOf(broker, timeout = 20_000) {
  return (await broker.connect()).jetstreamManager({ checkAPI: false, timeout });
}
