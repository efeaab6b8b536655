import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { expect } from "vitest";
import { brokerBin } from "../support/nats-binary.js";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startBoard } from "./support.js";

test("two replicas that both owe a long renewal of the roster go on taking posts", async ({ scope }) => {
  // A 2.10 cluster takes entries one by one, so each replica's renewal gives way to the other's many times.
  const cluster = await startCluster(scope, { sync: false, bin: brokerBin("oldest") });
  const rows = { store: "jetstream", nats_url: cluster.url, nats_replicas: 3 };
  const replicas = await Promise.all([startBoard(scope, rows), startBoard(scope, rows)]);
  const [first] = replicas;
  await first.healthIs("SERVING");
  await Promise.all(range(1, 300).map((n) => first.client.register({ paneId: `p${n}` })));
  await first.service.restart("SIGTERM");
  for (const replica of replicas) await expect.poll(async () => (await replica.stats()).durable).toBe(true);

  const postInTurn = async (replica) => {
    for (const n of range(1, 5)) await replica.post({ text: `${n}` });
  };
  await Promise.all(replicas.map(postInTurn));

  await expect.poll(() => first.posts()).toHaveLength(10);
  expect(await first.panes()).toHaveLength(300);
});

/** Two replicas on one broker. Each request of the far one is so late that the near one writes meanwhile. */
async function nearAndFar(scope, nearRows = {}) {
  const nats = await startNats(scope, { sync: false });
  const link = await startProxy(scope, nats.port);
  const [near, far] = await Promise.all([
    startBoard(scope, { store: "jetstream", nats_url: nats.url, ...nearRows }),
    startBoard(scope, { store: "jetstream", nats_url: `nats://${link.address}` }),
  ]);
  await far.healthIs("SERVING");
  link.beforeRequest = () => delay(20);
  return { near: near.client, far: far.client, link };
}

const WORKER = { paneId: "w" };

const rewrite = (client) =>
  Promise.all([
    client.setStatus({ ...WORKER, state: "working", note: randomUUID() }),
    client.claim({ ...WORKER, name: "task" }),
  ]);

/** What `reading` gives, while `rival` keeps replacing the worker's entry and that of its claim. */
async function whileRewriting(rival, reading) {
  let isRead = false;
  void reading.finally(() => (isRead = true)).catch(() => {});
  while (!isRead) await rewrite(rival);
  return reading;
}

test.for(["loads", "has loaded"])(
  "a replica that %s a session has the marks and claims that a rival keeps rewriting",
  async (when, { scope }) => {
    const { near, far } = await nearAndFar(scope);
    await near.post({ post: { paneId: "lead", toPaneId: "w", text: "do it" } });
    if (when === "has loaded") await far.listClaims();
    await Promise.all([near.markRead({ ...WORKER, ordinal: 1n }), rewrite(near)]);

    const read = await whileRewriting(near, Promise.all([far.getInbox(WORKER), far.listClaims()]));

    expect(read).toMatchObject([{ posts: [], readOrdinal: 1 }, { claims: [{ name: "task" }] }]);
  },
);

test("a replica loads a session of which a rival keeps rewriting every entry", async ({ scope }) => {
  const { near, far } = await nearAndFar(scope);
  await rewrite(near);

  const read = await whileRewriting(near, Promise.all([far.listClaims(), far.listAgents()]));

  expect(read).toMatchObject([{ claims: [{ name: "task" }] }, { agents: [{ state: "working" }] }]);
  expect(await far.post({ post: { paneId: "lead", text: "first" } })).toMatchObject({ ordinal: 1 });
});

test("ordinals have no gap after a rival replaced the only entry of a session that was loading", async ({
  scope,
}) => {
  const { near, far, link } = await nearAndFar(scope);
  const setNote = (note) => near.setStatus({ ...WORKER, state: "working", note });
  for (const n of range(1, 5)) await setNote(`${n}`);
  link.beforeRequest = async (request) => {
    if (!request.includes("state.*")) return;
    link.beforeRequest = undefined;
    await setNote("last");
  };

  expect(await far.listAgents()).toMatchObject({ agents: [{ note: "last" }] });
  expect(await far.post({ post: { paneId: "lead", text: "first" } })).toMatchObject({ ordinal: 1 });
});

test.for(["loads", "has loaded"])(
  "a replica that %s a session, and can never read an entry before it is replaced, refuses to show the rest",
  async (when, { scope }) => {
    const { near, far, link } = await nearAndFar(scope, { write_turn_ms: 1 });
    await near.post({ post: { paneId: "lead", text: "hello" } });
    if (when === "has loaded") await far.listClaims();
    link.beforeRequest = () => rewrite(near);
    await rewrite(near);

    await expect(far.listClaims()).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });

    link.beforeRequest = undefined;
    expect(await far.listClaims()).toMatchObject({ claims: [{ name: "task" }] });
  },
);

test("a replica that only follows a session does not hold back its writers", async ({ scope }) => {
  const { near, far, link } = await nearAndFar(scope);
  await near.post({ post: { paneId: "lead", text: "hello" } });
  const requests = [];
  link.beforeRequest = (request) => delay(20, requests.push(request));
  const count = (subject) => requests.filter((request) => request.includes(subject)).length;
  const followAfterRead = async () => {
    await far.listClaims();
    requests.length = 0;
    await expect.poll(() => count("STREAM.INFO")).toBeGreaterThan(20);
  };

  await whileRewriting(near, followAfterRead());

  expect(count(".wants.")).toBe(0);
});

test("after an outage an agent has the state that it set last, on whichever replica", async ({ scope }) => {
  const nats = await startNats(scope, { sync: false });
  const link = await startProxy(scope, nats.port);
  const a = await startBoard(scope, { store: "jetstream", nats_url: nats.url });
  const b = await startBoard(scope, { store: "jetstream", nats_url: `nats://${link.address}` });
  const set = async ({ client }, paneId, state) => (await client.setStatus({ paneId, state })).durable;
  for (const paneId of ["v", "w"]) await set(b, paneId, "working");
  link.cut();
  await expect.poll(async () => (await b.stats()).durable).toBe(false);

  expect(await set(b, "v", "blocked")).toBe(false);
  expect(await set(a, "w", "blocked")).toBe(true);
  expect(await set(a, "v", "done")).toBe(true);
  expect(await set(b, "w", "working")).toBe(false);
  link.mend();
  await expect.poll(async () => (await b.stats()).durable).toBe(true);

  expect((await a.client.listAgents()).agents).toMatchObject([{ state: "done" }, { state: "working" }]);
});
