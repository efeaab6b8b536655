import { setTimeout as delay } from "node:timers/promises";
import { connect } from "nats";
import { NatsServer } from "./nats-server.js";
import { startProxy } from "./proxy.js";
import { freePort } from "./scope.js";

const READY_MS_MAX = 60_000;

/** A broker says that it is ready before it binds its route port, and exits if it cannot. */
export const ROUTES_BOUND = /Listening for route connections/;

/** nats-servers with JetStream, named n0, n1 and so on. */
export class NatsCluster {
  servers = [];
  /** With `proxied`, one {from, to, proxy} for each node's route to each other. */
  links = [];

  /** A value for the row nats_url. */
  get url() {
    return this.servers.map((server) => server.url).join(",");
  }

  /** The node of that name, such as a stream's `cluster.leader`. */
  named(name) {
    return this.servers[Number(name.slice(1))];
  }

  /** Cuts the link between nodes `a` and `b`, or without `b`, all links of `a`. */
  cut(a, b) {
    for (const { from, to, proxy } of this.links) {
      if ([from, to].includes(a) && (b === undefined || [from, to].includes(b))) proxy.cut();
    }
  }

  mend() {
    for (const { proxy } of this.links) proxy.mend();
  }

  /** Waits until a stream with a copy on every node can be made. */
  async ready() {
    const connection = await connect({ servers: this.url.split(",") });
    const deadline = Date.now() + READY_MS_MAX;
    try {
      const { streams } = await connection.jetstreamManager({ checkAPI: false, timeout: 1000 });
      for (;;) {
        try {
          await streams.add({ name: "ready", num_replicas: this.servers.length, storage: "memory" });
          await streams.delete("ready");
          return this;
        } catch (error) {
          if (Date.now() > deadline) throw error;
          await delay(100);
        }
      }
    } finally {
      await connection.close();
    }
  }
}

/**
 * `proxied` sends the routes through proxies, for `cut` and `mend`. `bins` gives each node a program of its
 * own. Other options go to each NatsServer.
 */
export async function startCluster(
  scope,
  { size = 3, proxied = false, bins = [], lines = [], ...options } = {},
) {
  const cluster = new NatsCluster();
  const nodes = [...Array(size).keys()];
  const routePorts = [];
  while (routePorts.length < size) routePorts.push(await freePort());
  for (const from of nodes) {
    const routes = [];
    for (const to of nodes.filter((node) => node !== from)) {
      const proxy = proxied ? await startProxy(scope, routePorts[to]) : undefined;
      if (proxy) cluster.links.push({ from, to, proxy });
      routes.push(`"nats://127.0.0.1:${proxy?.port ?? routePorts[to]}"`);
    }
    // Nodes also dial the addresses that they hear of. One that is always cut keeps them on the proxies.
    const advertised = proxied ? (await startProxy(scope, routePorts[from])).cut().port : routePorts[from];
    const clustering = [
      `server_name: n${from}`,
      "cluster {",
      "name: postroom",
      `listen: "127.0.0.1:${routePorts[from]}"`,
      `advertise: "127.0.0.1:${advertised}"`,
      `routes: [${routes.join(", ")}]`,
      "}",
    ];
    const settings = {
      bin: bins[from],
      ...options,
      lines: [...clustering, ...lines],
      clustered: true,
    };
    cluster.servers.push(await NatsServer.create(scope, settings));
  }
  await Promise.all(cluster.servers.map((server) => server.start()));
  await Promise.all(cluster.servers.map(({ child }) => child.printed(ROUTES_BOUND)));
  return cluster.ready();
}
