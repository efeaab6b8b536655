import { once } from "node:events";
import { createServer } from "node:net";
import { expect } from "vitest";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { TcpProxy } from "../support/proxy.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { serving } from "./support.js";

/** One address that leads to each of the brokers in turn, as a load balancer's does. */
async function startBalancer(scope, brokers) {
  const port = await freePort();
  const proxy = new TcpProxy();
  let dials = 0;
  const server = createServer((caller) => proxy.forward(caller, brokers[dials++ % brokers.length].port));
  await once(server.listen(port, "127.0.0.1"), "listening");
  scope.defer(() => {
    proxy.cut();
    server.close();
  });
  return `nats://127.0.0.1:${port}`;
}

test("a replica with one address for a cluster leaves a broker that is cut off", async ({ scope }) => {
  const cluster = await startCluster(scope, { proxied: true, sync: false });
  const url = await startBalancer(scope, cluster.servers);
  const replica = await serving(scope, url, { nats_replicas: 3, nats_timeout_ms: 2000 });
  await replica.store(1);

  cluster.cut(0);

  await replica.store(2);
  expect(await replica.texts()).toEqual(["1", "2"]);
});

test("a replica with one address starts, though it first reaches a node without JetStream", async ({
  scope,
}) => {
  const lines = [`cluster { name: postroom, listen: "127.0.0.1:${await freePort()}" }`];
  const brokers = [
    await startNats(scope, { jetstream: false, lines }),
    await startNats(scope, { sync: false }),
  ];
  const replica = await serving(scope, await startBalancer(scope, brokers));

  expect(await replica.write(1)).toBe(true);
});
