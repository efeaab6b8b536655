import { expect } from "vitest";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { ordinalsOf, publish, startBoard, textsOf } from "./support.js";

async function startReplicas(scope) {
  const cluster = await startCluster(scope, { sync: false });
  const rows = { store: "jetstream", nats_url: cluster.url, nats_replicas: 3 };
  const replicas = await Promise.all([startBoard(scope, rows), startBoard(scope, rows)]);
  for (const replica of replicas) await replica.healthIs("SERVING");
  return { cluster, replicas };
}

const untilDurable = (replica, fields) =>
  expect.poll(async () => (await replica.post(fields)).durable).toBe(true);

test("racing replicas agree on one order, one ordinal for each post, and one roster", async ({ scope }) => {
  const { cluster, replicas } = await startReplicas(scope);
  const [a, b] = replicas;
  const agent = await cluster.servers[0].connect();
  await a.client.register({ paneId: "ghost" });
  await b.client.register({ paneId: "w1" });
  expect((await a.client.retainRoster({ livePaneIds: ["w1"] })).removed).toBe(1);
  const watchers = replicas.map((replica) => replica.watch());
  for (const watcher of watchers) await watcher.caughtUp();

  for (const n of range(1, 1000)) publish(agent, "post", { text: `nats ${n}` });
  const answers = await Promise.all(
    replicas.map(async (replica) => {
      const own = [];
      for (const round of range(0, 9))
        own.push(...(await replica.postMany(range(round * 20 + 1, round * 20 + 20))));
      return own;
    }),
  );
  for (const watcher of watchers) await watcher.reaches(1200);

  for (const { service } of replicas)
    expect(service.logs.filter(({ msg }) => msg === "live-only")).toEqual([]);
  const posts = await a.posts();
  expect(ordinalsOf(posts)).toEqual(range(1, 1200));
  expect(textsOf(posts.filter(({ ts }) => ts === 0))).toEqual(range(1, 1000).map((n) => `nats ${n}`));
  expect(answers.flat().filter(({ accepted, durable }) => accepted && durable)).toHaveLength(200);
  for (const own of answers) expect(own.map(({ ordinal }) => posts[ordinal - 1].ts)).toEqual(range(1, 200));
  for (const watcher of watchers) expect(watcher.posts()).toEqual(posts);
  expect(await b.threads()).toEqual(await a.threads());
  expect(await b.client.getRoster()).toEqual(await a.client.getRoster());
  expect(await b.panes()).toEqual(["w1"]);
});

test("a watcher resumes on another replica after its own, and the bucket's leader, are killed", async ({
  scope,
}) => {
  const { cluster, replicas } = await startReplicas(scope);
  const [a, b] = replicas;
  const watcher = a.watch();
  await watcher.caughtUp();
  await b.postMany(range(1, 50));
  await watcher.reaches(50);
  const { streams } = await (await cluster.servers[0].connect()).jetstreamManager();
  const { leader } = (await streams.info("KV_postroom-board-default")).cluster;

  await a.service.child.kill();
  await cluster.named(leader).kill();
  for (const n of [50, 51, 52]) await untilDurable(b, { text: `p${n}`, ts: BigInt(n) });
  const resumed = b.watch({ afterOrdinal: 50n });
  await resumed.caughtUp();

  expect(textsOf([...watcher.posts(), ...resumed.posts()])).toEqual(range(1, 52).map((n) => `p${n}`));
});

test("live-only posts yield their ordinals to another replica's, and their watchers are told", async ({
  scope,
}) => {
  const nats = await startNats(scope, { sync: false });
  const proxy = await startProxy(scope, nats.port);
  const [cutOff, other] = await Promise.all(
    [proxy.address, nats.url].map((url) => startBoard(scope, { store: "jetstream", nats_url: url })),
  );
  const watcher = cutOff.watch();
  await other.post({ text: "shared" });
  await watcher.reaches(1);

  proxy.cut();
  await cutOff.post({ text: "retried", ts: 1n });
  await cutOff.post({ text: "live-only" });
  await watcher.reaches(3);
  await other.post({ text: "rival" });
  await other.post({ text: "retried", ts: 1n });
  proxy.mend();
  await watcher.reaches(4);

  expect(textsOf(await other.posts())).toEqual(["shared", "rival", "retried", "live-only"]);
  expect(await cutOff.threads()).toEqual(await other.threads());
  expect(watcher.gaps()).toEqual([[2, 3]]);
});

test("a replica leaves a broker that is cut off from its cluster, and stores each post once", async ({
  scope,
}) => {
  const cluster = await startCluster(scope, { sync: false, proxied: true });
  const fronts = await Promise.all(cluster.servers.map(({ port }) => startProxy(scope, port)));
  const board = await startBoard(scope, {
    store: "jetstream",
    nats_url: fronts.map(({ address }) => address).join(),
    nats_replicas: 3,
    nats_timeout_ms: 1000,
  });
  await untilDurable(board, { text: "before", ts: 1n });
  const dialled = fronts.findIndex((front) => front.inUse);

  cluster.cut(dialled);
  await board.post({ text: "no ts" });
  await untilDurable(board, { text: "after", ts: 2n });

  await expect.poll(async () => textsOf(await board.posts())).toEqual(["before", "no ts", "after"]);
});
