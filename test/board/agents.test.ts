import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { DURABLE_STORES, ordinalsOf, STORES, startBoard, startBoardOn, textsOf } from "./support.js";

const agentsOf = async ({ client }, session) => (await client.listAgents({ session })).agents;
/** Without their ends, which move with each sighting. */
const claimsOf = async ({ client }) =>
  (await client.listClaims()).claims.map(({ expiresMs, ...claim }) => claim);

for (const store of STORES) {
  test(`on ${store}, an agent asks, waits, is answered and marks the answer read`, async ({ scope }) => {
    const board = await startBoardOn(scope, store, { silent_after_ms: 200, inbox_waits_max: 1 });
    const { client } = board;
    const watcher = board.watch({ withAgents: true, filter: { kind: "none" } });
    await watcher.caughtUp();
    const changes = () => watcher.frames.filter(({ agentsChanged }) => agentsChanged).length;
    expect([watcher.frames[0].agentsChanged, changes()]).toEqual([true, 1]);
    await client.setStatus({ paneId: "w2", state: "working", persona: "Tester" });
    await expect.poll(changes).toBe(2);
    await board.post({ kind: "Blocked", text: "which port?", threadId: "w1/q" });

    const waits = [1, 2].map(() => client.getInbox({ paneId: "w1", waitMs: 60_000 }));
    await expect(Promise.race(waits)).rejects.toMatchObject({ metadata: { row: "inbox_waits_max" } });
    await expect
      .poll(() => agentsOf(board))
      .toMatchObject([
        { paneId: "w1", state: "blocked", note: "which port?", silent: false },
        { paneId: "w2", persona: "Tester", state: "working", silent: true },
      ]);
    await board.post({ paneId: "human", text: "8080", threadId: "w1/q", replyTo: 1n });
    expect(await Promise.any(waits)).toMatchObject({ posts: [{ text: "8080", replyTo: 1 }], unread: 1 });

    await board.post({ paneId: "human", text: "for a persona", toPersona: "tester" });
    await board.post({ paneId: "human", text: "for a pane", toPaneId: "w1" });
    expect(await client.getInbox({ paneId: "w1", limit: 1 })).toMatchObject({ hasMore: true, unread: 2 });
    expect(ordinalsOf((await client.getInbox({ paneId: "w1", threadId: "w1/q" })).posts)).toEqual([2]);
    expect(ordinalsOf((await client.getInbox({ paneId: "w1", afterOrdinal: 2n })).posts)).toEqual([4]);
    expect(textsOf((await client.getInbox({ paneId: "w2" })).posts)).toEqual(["for a persona"]);
    expect(await client.markRead({ paneId: "w1", ordinal: 4n })).toEqual({ readOrdinal: 4 });
    expect(await client.markRead({ paneId: "w1", ordinal: 2n })).toEqual({ readOrdinal: 4 });
    await expect(client.markRead({ paneId: "w1", ordinal: 5n })).rejects.toMatchObject({
      reason: "SEQ_OUT_OF_RANGE",
    });
    expect(await client.getInbox({ paneId: "w1", waitMs: 10 })).toMatchObject({ posts: [], readOrdinal: 4 });
    expect((await agentsOf(board)).map(({ unread }) => unread)).toEqual([0, 0, 1]);

    const listed = async (request) => {
      const { posts, hasMore } = await client.listPosts(request);
      return [ordinalsOf(posts), hasMore];
    };
    expect(await listed({ newestFirst: true, limit: 2 })).toEqual([[4, 3], true]);
    expect(await listed({ newestFirst: true, beforeOrdinal: 4n, afterOrdinal: 1n })).toEqual([[3, 2], false]);
    expect(await listed({ beforeOrdinal: 3n, limit: 2 })).toEqual([[1, 2], false]);
  });
}

for (const store of DURABLE_STORES) {
  test(`on ${store}, a pane taken off the roster is the same agent after a kill`, async ({ scope }) => {
    const board = await startBoardOn(scope, store);
    await board.client.register({ paneId: "w1", persona: "planner" });
    await board.post({ toPersona: "tester" });
    await board.client.register({ paneId: "w2", persona: "tester" });
    expect(await board.client.retainRoster({ livePaneIds: ["w3"] })).toMatchObject({ removed: 2 });

    await board.service.restart();

    expect(await board.panes()).toEqual([]);
    expect(await agentsOf(board)).toMatchObject([
      { paneId: "w1", persona: "planner", state: "working" },
      { paneId: "w2", persona: "tester", state: "idle", unread: 1 },
    ]);
  });

  test(`on ${store}, states, marks and claims outlast a kill, and their posts`, async ({ scope }) => {
    const board = await startBoardOn(scope, store, {
      max_posts: 2,
      watch_buffer_events: 2,
      retention_bytes_max: 131072,
    });
    const { client } = board;
    await board.post({ persona: "old name", text: "hello", toPaneId: "w2" });
    await client.register({ paneId: "w1", persona: "planner" });
    await client.setStatus({ paneId: "w2", state: "idle", note: "resting" });
    await client.markRead({ paneId: "w2", ordinal: 1n });
    await board.post({ paneId: "w2", kind: "task-done", text: "shipped" });
    await board.post({ paneId: "w3", kind: "blocked", text: "stuck", toPaneId: "w2", replyTo: 2n });
    for (const name of ["kept", "given back"]) await client.claim({ paneId: "w1", name });
    expect(await client.release({ paneId: "w1", name: "given back" })).toEqual({ released: true });
    await board.postMany(range(1, 5), { paneId: "" });
    const state = async () => [
      (await agentsOf(board)).map(({ lastSeenMs, ...agent }) => agent),
      await claimsOf(board),
    ];
    const [agents, claims] = await state();
    expect(agents).toMatchObject([
      { persona: "planner" },
      { state: "done", unread: 1, readOrdinal: 1 },
      { state: "blocked" },
    ]);
    expect(claims).toMatchObject([{ name: "kept", paneId: "w1", persona: "planner" }]);

    await board.service.restart();
    expect(await state()).toEqual([agents, claims]);
    expect((await client.getInbox({ paneId: "w2" })).posts).toMatchObject([{ text: "stuck", replyTo: 2 }]);

    for (const _ of range(1, 30)) await board.post({ paneId: "", text: "x".repeat(8000) });
    await board.service.restart();
    expect(await state()).toEqual([
      agents.map((agent) => ({ ...agent, unread: 0, questionOrdinals: [] })),
      claims,
    ]);
    expect((await client.listNeeds()).needs).toMatchObject([
      { kind: "blocked", paneId: "w3", text: "stuck" },
    ]);
  });
}

test("bad input and limits are refused, being seen writes nothing, and a stop ends a wait", async ({
  scope,
}) => {
  const board = await startBoard(scope, { agents_max: 1, claims_max: 1 });
  const { client } = board;
  const refused = (call, metadata) => expect(call).rejects.toMatchObject({ metadata });
  await refused(client.setStatus({ paneId: "w1", state: "asleep" }), { field: "state" });
  await refused(client.getInbox({}), { field: "pane_id" });
  await refused(client.claim({ paneId: "w1" }), { field: "name" });
  await refused(client.claim({ paneId: "w1", name: "a", ttlMs: 2 ** 31 }), { row: "claim_ttl_ms_max" });
  await client.getInbox({ paneId: "w1" });
  await client.markRead({ paneId: "w1" });
  expect(await client.release({ paneId: "w1", name: "a" })).toEqual({ released: false });
  expect((await client.listSessions()).sessions).toEqual([]);

  await client.setStatus({ paneId: "w1", state: "working" });
  await refused(client.setStatus({ paneId: "w2", state: "working" }), { row: "agents_max" });
  await client.claim({ paneId: "w1", name: "a" });
  await refused(client.claim({ paneId: "w1", name: "b" }), { row: "claims_max" });
  await refused(client.release({ paneId: "w2", name: "a" }), { holder: "w1" });
  await client.claim({ paneId: "w1", name: "a", ttlMs: 1 });
  await expect.poll(() => claimsOf(board)).toEqual([]);
  await client.claim({ paneId: "w2", name: "b" });

  const flushes = await board.service.metric("postroom_board_flush_seconds_count");
  const waiting = client.getInbox({ paneId: "w1", waitMs: 60_000 }).catch((error) => error);
  await client.setStatus({ paneId: "w1", state: "working" });
  expect(await board.service.metric("postroom_board_flush_seconds_count")).toBe(flushes);
  await board.service.restart("SIGTERM");
  expect((await waiting).details).toBe("the server is shutting down");
});

test("replicas give a claim to one pane, share waits and sightings, and grant nothing while cut off", async ({
  scope,
}) => {
  const nats = await startNats(scope, { sync: false });
  const proxy = await startProxy(scope, nats.port);
  const [a, b] = await Promise.all(
    [nats.url, proxy.address].map((nats_url) => startBoard(scope, { store: "jetstream", nats_url })),
  );
  for (const name of ["one", "two", "three"]) {
    const race = await Promise.allSettled(
      range(1, 20).map((n) => [a, b][n % 2].client.claim({ paneId: `w${n}`, name })),
    );
    const winners = race.flatMap(({ value }) => value?.claim.paneId ?? []);
    expect(winners).toHaveLength(1);
    expect(race.flatMap(({ reason }) => reason?.metadata.holder ?? [])).toEqual(Array(19).fill(winners[0]));
  }

  await a.client.setStatus({ paneId: "w1", state: "working" });
  const [{ lastSeenMs }] = await agentsOf(a);
  await expect.poll(() => Date.now()).toBeGreaterThan(lastSeenMs + 20);
  const waiting = b.client.getInbox({ paneId: "w1", waitMs: 60_000 });
  await expect.poll(async () => (await agentsOf(a))[0].lastSeenMs).toBeGreaterThan(lastSeenMs + 20);
  await a.post({ paneId: "w2", toPaneId: "w1", text: "hello" });
  expect(textsOf((await waiting).posts)).toEqual(["hello"]);

  proxy.cut();
  await b.healthIs("NOT_SERVING");
  await expect(b.client.claim({ paneId: "w1", name: "four" })).rejects.toMatchObject({
    reason: "STORE_UNAVAILABLE",
  });
  await expect(b.client.markRead({ paneId: "w1", ordinal: 1n })).rejects.toMatchObject({
    reason: "STORE_UNAVAILABLE",
  });
  expect(await b.client.setStatus({ paneId: "w1", state: "done" })).toEqual({ durable: false });
  expect(await claimsOf(b)).toEqual(await claimsOf(a));
});
