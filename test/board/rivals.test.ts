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

test("a replica that loads a session has the marks and claims that a rival keeps rewriting", async ({
  scope,
}) => {
  const nats = await startNats(scope, { sync: false });
  const rows = { store: "jetstream", nats_url: nats.url };
  const [{ client: a }, { client: b }] = await Promise.all([
    startBoard(scope, rows),
    startBoard(scope, { ...rows, session_idle_ms: 1, upkeep_ms: 5 }),
  ]);

  for (const session of range(1, 8).map((n) => `s${n}`)) {
    const pane = { session, paneId: "w" };
    await a.post({ session, post: { paneId: "lead", toPaneId: "w", text: "do it" } });
    await a.markRead({ ...pane, ordinal: 1n });
    await a.claim({ ...pane, name: "task" });
    const loading = Promise.all([b.getInbox(pane), b.listClaims({ session })]);
    let loaded = false;
    void loading.finally(() => (loaded = true)).catch(() => {});
    for (let n = 0; !loaded; n++)
      await Promise.all([
        a.setStatus({ ...pane, state: "working", note: `${n}` }),
        a.claim({ ...pane, name: "task" }),
      ]);

    expect(await loading).toMatchObject([{ posts: [], readOrdinal: 1 }, { claims: [{ name: "task" }] }]);
  }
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
