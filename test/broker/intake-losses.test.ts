import { expect } from "vitest";
import { DURABLE_STORES, publish } from "../board/support.js";
import { Child } from "../support/child.js";
import { managerOf, startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";
import { accountWith, serving } from "./support.js";

const SMALL_BACKLOG = { intake_bytes_max: 4096 };

const lostOn = async ({ client }) => (await client.getStats()).stats.intakeLost;

async function send(agent, numbers) {
  for (const n of numbers) publish(agent, "post", { pane_id: "w1", text: `${n}` });
  await agent.flush();
}

/** Publishes more than the backlog holds, waits until the stream has seen all of it, and gives how many it dropped. */
async function overflow(broker, numbers) {
  const { streams } = await managerOf(broker);
  const state = async () => (await streams.info("postroom-board-intake")).state;
  const before = (await state()).last_seq;
  await send(await broker.connect(), numbers);
  await expect.poll(async () => (await state()).last_seq).toBe(before + numbers.length);
  const dropped = numbers.length - (await state()).messages;
  expect(dropped).toBeGreaterThan(0);
  return dropped;
}

test.for(DURABLE_STORES)(
  "every view says how many posts overflowed while a board on the %s store was down",
  async (store, { scope }) => {
    const broker = await startNats(scope, { sync: false });
    // The kill comes before the first purge, so only the record knows that three posts were taken.
    const board = await serving(scope, broker.url, { store, ...SMALL_BACKLOG, nats_probe_ms: 60_000 });
    const agent = await broker.connect();
    for (const n of range(1, 3)) {
      await send(agent, [n]);
      await expect.poll(() => board.texts()).toHaveLength(n);
    }
    await board.service.child.kill();
    const lost = await overflow(broker, range(4, 203));

    await board.service.start({ nats_probe_ms: 500 });

    await expect.poll(() => board.texts()).toHaveLength(203 - lost);
    expect(await lostOn(board)).toBe(lost);
    expect((await agent.request("default.board.query")).json().stats.intake_lost).toBe(lost);
    expect(await board.service.metric("postroom_board_intake_lost_total")).toBe(lost);
    await board.logs(`"lost":${lost}`, "intake_bytes_max");
    const tail = [postroomBin, "board", "tail", "--address", board.service.address];
    await new Child(scope, process.execPath, tail).printed(new RegExp(`${lost} NATS messages lost`));
  },
);

test("the count is the same on every replica and after a restart, adds up, and can be cleared", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const replicas = [
    await serving(scope, broker.url, SMALL_BACKLOG),
    await serving(scope, broker.url, SMALL_BACKLOG),
  ];
  const { streams } = await managerOf(broker);
  const everyReplicaSays = (count) =>
    expect.poll(() => Promise.all(replicas.map(lostOn))).toEqual([count, count]);
  const drained = () =>
    expect.poll(async () => (await streams.info("postroom-board-intake")).state.messages).toBe(0);
  let lost = 0;

  for (const signal of ["SIGKILL", "SIGSTOP"]) {
    for (const { service } of replicas) service.child.signal(signal);
    const dropped = await overflow(broker, range(1, 200));
    await Promise.all(
      replicas.map(({ service }) =>
        signal === "SIGKILL" ? service.restart() : service.child.signal("SIGCONT"),
      ),
    );
    await drained();
    // A frozen replica may have had a message on its way.
    lost = (signal === "SIGKILL" ? 200 : 400) - (await replicas[0].texts()).length;
    expect(lost).toBeGreaterThan(dropped - 2);
    await everyReplicaSays(lost);
  }
  await replicas[0].service.restart();
  expect(await lostOn(replicas[0])).toBe(lost);

  await streams.purge("postroom-board-intake-ledger");
  await everyReplicaSays(0);
});

test("a post that one replica counts as lost is taken off the count when a slower one stores it", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const slow = await serving(scope, broker.url, { ...SMALL_BACKLOG, nats_probe_ms: 60_000 });
  const { consumers } = await managerOf(broker);
  const pulls = async () => (await consumers.list("postroom-board-intake").next())[0]?.num_waiting;
  await expect.poll(pulls).toBe(1);
  slow.service.child.signal("SIGSTOP");
  const agent = await broker.connect();
  agent.publish("other.board.post", JSON.stringify({ pane_id: "w1", text: "on its way" }));
  await expect.poll(pulls).toBe(0);
  const lost = await overflow(broker, range(1, 200));
  const quick = await serving(scope, broker.url, SMALL_BACKLOG);
  await expect.poll(() => lostOn(quick)).toBe(lost + 1);

  slow.service.child.signal("SIGCONT");

  await expect.poll(async () => (await quick.client.getStats({ session: "other" })).stats.posts).toBe(1);
  await expect.poll(() => Promise.all([slow, quick].map(lostOn))).toEqual([lost, lost]);
});

test("messages that were purged are not lost, though no session holds them", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url);
  const { streams } = await managerOf(broker);
  const agent = await broker.connect();
  for (const _ of range(1, 5)) agent.publish("default.board.post", "{");
  await expect.poll(async () => (await streams.info("postroom-board-intake")).state.first_seq).toBe(6);

  await board.service.restart();
  await send(agent, [1]);

  await expect.poll(() => board.texts()).toEqual(["1"]);
  expect(await lostOn(board)).toBe(0);
});

test("posts that expired while the board was down are counted, though none is left", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url, { store: "embedded", retention_seconds: 1 });
  const { streams } = await managerOf(broker);
  await board.service.child.kill();
  await send(await broker.connect(), range(1, 7));
  await expect.poll(async () => (await streams.info("postroom-board-intake")).state.first_seq).toBe(8);

  await board.service.start();

  await expect.poll(() => lostOn(board)).toBe(7);
});

test("an account with no room for the ledger still takes posts, and the log says what is not counted", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false, lines: accountWith("max_streams: 1") });
  const board = await serving(scope, broker.url, { store: "embedded" });

  await send(await broker.connect(), [1]);

  await expect.poll(() => board.texts()).toEqual(["1"]);
  await board.logs("will not be counted");
});
