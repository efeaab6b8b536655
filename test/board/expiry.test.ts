import { setTimeout as delay } from "node:timers/promises";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { STORES, startBoard, startBoardOn } from "./support.js";

const sessionsOf = async (board) => (await board.client.listSessions()).sessions;

test.for(STORES)("an expired session frees its place on the store %s", async (store, { scope }) => {
  const board = await startBoardOn(scope, store, { sessions_max: 1, retention_seconds: 1 });
  const ordinalIn = (session) =>
    board.post({}, session).then(
      ({ ordinal }) => ordinal,
      ({ reason }) => reason,
    );
  const watcher = board.watch({ session: "first" });
  await watcher.caughtUp();
  await Promise.all(range(1, 3).map(() => ordinalIn("first")));

  await expect.poll(() => ordinalIn("second")).toBe(1);
  expect(await sessionsOf(board)).toEqual(["second"]);
  await expect.poll(() => ordinalIn("first")).toBe(4);
  await watcher.reaches(4);
  expect(watcher.gaps()).toEqual([]);

  await board.service.child.kill(store === "none" ? "SIGKILL" : "SIGTERM");
  await board.service.start({ sweep_ms: 50 });
  await expect.poll(() => sessionsOf(board)).toEqual([]);
  expect(await ordinalIn("second")).toBe(store === "none" ? 1 : 2);
});

test("replicas that sweep without pause delete no post and repeat no ordinal", async ({ scope }) => {
  const rows = { retention_seconds: 1, sweep_ms: 20 };
  const first = await startBoardOn(scope, "jetstream", rows);
  const replicas = [
    first,
    await startBoard(scope, { ...rows, store: "jetstream", nats_url: first.nats.url }),
  ];
  const { streams } = await (await first.nats.connect()).jetstreamManager();

  // Each session is written again at another point of its expiry and retirement.
  const run = async (n) => {
    const ordinals = [];
    for (const round of range(0, 3)) {
      const expiresMs = Date.now() + 1000;
      const answer = await replicas[(n + round) % 2].post({}, `s${n}`);
      const { last_seq } =
        (await streams.info(`KV_postroom-board-s${n}`).catch(() => undefined))?.state ?? {};
      ordinals.push(answer.durable && (last_seq > 0 || Date.now() >= expiresMs) ? answer.ordinal : answer);
      await delay(1000 + n * 40);
    }
    return ordinals;
  };

  for (const ordinals of await Promise.all(range(0, 9).map(run))) {
    expect(ordinals).toEqual([...new Set(ordinals.filter(Number.isInteger))].sort((a, b) => a - b));
  }
  await expect
    .poll(async () => (await streams.names().next()).filter((name) => name.includes("board-s")))
    .toEqual([]);
});

test("a session is usable again after a replica has died while deleting its bucket", async ({ scope }) => {
  const board = await startBoardOn(scope, "jetstream", { nats_timeout_ms: 1000 });
  const notes = await (await board.nats.connect())
    .jetstream()
    .views.kv("postroom-boards", { bindOnly: true });
  await notes.put("default.retired", '{"head":7,"leased":true}');

  expect(await board.post({})).toEqual({ accepted: true, ordinal: 8, durable: true });
});
